import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { DeliverySpec } from '../contracts/job';
import { shorten } from '../json';
import { CLIENT_CONFIG } from './client-config';

/** SNS takes a subject of under 100 characters, on one line. */
const MAX_SUBJECT = 96;
const MAX_SLACK_TEXT = 8000;
const SLACK_CUT = "\n[cut; the whole answer is in the run's results]";
const SLACK_ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Returns the target's error if it refuses for good, and throws one that may pass. */
export function deliver(delivery: DeliverySpec, text: string, subject: string): Promise<Error | undefined> {
  return send(delivery, text, subject).then(
    () => undefined,
    (error) => {
      if (error.$fault !== 'client' || /Throttl|TooMany/.test(error.name)) throw error;
      return error;
    },
  );
}

function send(delivery: DeliverySpec, text: string, filled: string): Promise<unknown> {
  if (delivery.kind === 'parameter') {
    const parameter = {
      Name: delivery.name,
      Value: text,
      Type: 'String',
      Tier: 'Intelligent-Tiering',
      Overwrite: true,
    } as const;
    return new SSMClient(CLIENT_CONFIG).send(new PutParameterCommand(parameter));
  }
  const subject = shorten(filled.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_SUBJECT) || undefined;
  const Message = delivery.forSlack ? slackNotification(text, subject) : text;
  return new SNSClient({ ...CLIENT_CONFIG, region: delivery.arn.split(':')[3] }).send(
    new PublishCommand({ TopicArn: delivery.arn, Subject: subject, Message }),
  );
}

/** Amazon Q's custom notification. */
function slackNotification(text: string, title: string | undefined): string {
  const whole = asSlackText(text);
  const description =
    whole.length > MAX_SLACK_TEXT ? whole.slice(0, MAX_SLACK_TEXT - SLACK_CUT.length) + SLACK_CUT : whole;
  const content = { textType: 'client-markdown', title: title && asSlackText(title), description };
  return JSON.stringify({ version: '1.0', source: 'custom', content });
}

/** An answer must not be able to page a channel, or hide a link behind other words. */
function asSlackText(text: string): string {
  return text
    .replace(/[&<>]/g, (character) => SLACK_ESCAPES[character] as string)
    .replace(/@(?=(here|channel|everyone)\b)/gi, '@\u200b');
}

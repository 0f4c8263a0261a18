import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { DeliverySpec, JobSpec } from '../../core/contracts/job';
import { fillText } from '../../core/contracts/variables';
import { QuotingError, UserError } from '../../core/errors';
import { type JsonObject, shorten } from '../../core/json';
import type { Answer } from '../../core/providers/replies/answer';
import { asText, choiceAsText, fieldAt, jsonOf } from '../../core/providers/replies/fields';
import type { JobRun } from '../../core/storage/job-files';

/** SNS takes a subject of under 100 characters, on one line. */
const MAX_SUBJECT = 96;
const MAX_SLACK_TEXT = 8000;
const SLACK_CUT = "\n[cut; the whole answer is in the run's results]";
const SLACK_ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Sends the answer of a job with no dataset where it is wanted. */
export async function deliver(
  run: JobRun,
  { deliveries }: JobSpec,
  answer: Answer,
  variables: JsonObject,
): Promise<void> {
  for (const [index, delivery] of deliveries.entries()) {
    // A retry or a resume must not send again what has arrived.
    const marker = run.key(`delivered-${index}`);
    if (await run.store.read(marker)) continue;
    const target = delivery.kind === 'topic' ? delivery.arn : delivery.name;
    const value = delivery.field === undefined ? choiceAsText(answer) : fieldAt(jsonOf(answer), delivery.field);
    if (value === undefined)
      throw new UserError(`The answer has no field ${delivery.field} to deliver; require it in a schema`);
    await send(delivery, asText(value), variables).catch((error) => {
      if (error.$fault !== 'client' || /Throttl|TooMany/.test(error.name)) throw error;
      const summary = `The answer is kept, but ${target} refused it (${error.name}); check its size and the target's policy, then resume`;
      throw new QuotingError(summary, `${summary}. ${error.message}`);
    });
    await run.store.write(marker, target);
  }
}

function send(delivery: DeliverySpec, text: string, variables: JsonObject): Promise<unknown> {
  if (delivery.kind === 'parameter') {
    const parameter = {
      Name: delivery.name,
      Value: text,
      Type: 'String',
      Tier: 'Intelligent-Tiering',
      Overwrite: true,
    } as const;
    return new SSMClient().send(new PutParameterCommand(parameter));
  }
  const filled = fillText(delivery.subject ?? '', 'subject', variables);
  const subject = shorten(filled.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_SUBJECT) || undefined;
  const Message = delivery.forSlack ? slackNotification(text, subject) : text;
  return new SNSClient({ region: delivery.arn.split(':')[3] }).send(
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

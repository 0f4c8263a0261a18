import { PublishBatchCommand, PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import pRetry from 'p-retry';
import { type DeliverySpec, isFifo, type Message, type Refusals } from '../contracts/delivery';
import { mapValues, shorten } from '../json';
import { CLIENT_CONFIG } from './client-config';

/** SNS takes a subject of under 100 characters, on one line. */
const MAX_SUBJECT = 96;
const MAX_ATTRIBUTE = 256;
const MAX_GROUP_ID = 128;
const MAX_SLACK_TEXT = 8000;
const SLACK_CUT = "\n[cut; the whole answer is in the run's results]";
const SLACK_ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
const ENTRY_RETRIES = { retries: 4, minTimeout: 100 };

/** An entry of a batch that its service did not take. */
interface FailedEntry {
  readonly Id?: string;
  readonly Code?: string;
  readonly Message?: string;
  readonly SenderFault?: boolean;
}

/** By Region. They keep their connections from one batch to the next. */
const clients = { sns: new Map<string, SNSClient>(), sqs: new Map<string, SQSClient>() };

/** Sends one batch. Returns the messages that the target refuses, and throws an error that may pass. */
export async function deliver(delivery: DeliverySpec, messages: Message[]): Promise<Refusals> {
  const refusals: Refusals = new Map();
  let open = messages;
  const sendOpen = async (attempt: number): Promise<void> => {
    const failed = await send(delivery, open).catch((error): FailedEntry[] => {
      if (error.$fault !== 'client' || /Throttl|TooMany/.test(error.name)) throw error;
      return open.map(({ id }) => ({ Id: id, Code: error.name, Message: error.message, SenderFault: true }));
    });
    for (const { Id = '', Code: name, Message: message, SenderFault } of failed) {
      const isFinal = (SenderFault && !/Throttl/.test(name ?? '')) || attempt > ENTRY_RETRIES.retries;
      if (isFinal) refusals.set(Id, Object.assign(new Error(message), { name }));
    }
    open = open.filter(({ id }) => !refusals.has(id) && failed.some(({ Id }) => Id === id));
    if (open.length > 0) throw new PartlySent();
  };
  // The SDK tries a call again, but not the entries that failed in a call that succeeded.
  await pRetry(sendOpen, { ...ENTRY_RETRIES, shouldRetry: ({ error }) => error instanceof PartlySent });
  return refusals;
}

class PartlySent extends Error {}

async function send(delivery: DeliverySpec, messages: Message[]): Promise<FailedEntry[]> {
  if (delivery.kind === 'parameter') {
    const parameter = { Name: delivery.name, Type: 'String', Tier: 'Intelligent-Tiering', Overwrite: true } as const;
    await new SSMClient(CLIENT_CONFIG).send(new PutParameterCommand({ ...parameter, Value: messages[0]?.text }));
    return [];
  }
  const region = delivery.arn.split(':')[3] as string;
  if (delivery.kind === 'queue') {
    const sqs = clients.sqs.get(region) ?? new SQSClient({ ...CLIENT_CONFIG, region, useQueueUrlAsEndpoint: false });
    clients.sqs.set(region, sqs);
    const Entries = messages.map((each) => ({ Id: each.id, MessageBody: each.text, ...fifoFields(delivery, each) }));
    return (await sqs.send(new SendMessageBatchCommand({ QueueUrl: delivery.url, Entries }))).Failed ?? [];
  }
  const sns = clients.sns.get(region) ?? new SNSClient({ ...CLIENT_CONFIG, region });
  clients.sns.set(region, sns);
  const entries = messages.map(({ text, subject = '', ...names }) => {
    const Subject = oneLine(subject, MAX_SUBJECT) || undefined;
    const MessageAttributes = mapValues(names, (name) => ({
      DataType: 'String',
      StringValue: oneLine(name, MAX_ATTRIBUTE) || '-',
    }));
    // SNS refuses an empty message.
    const Message = delivery.forSlack ? slackNotification(text, Subject) : text || '(empty)';
    return { Id: names.id, Subject, Message, MessageAttributes, ...fifoFields(delivery, names) };
  });
  const [first, second] = entries;
  if (first && !second) return sns.send(new PublishCommand({ TopicArn: delivery.arn, ...first })).then(() => []);
  const batch = new PublishBatchCommand({ TopicArn: delivery.arn, PublishBatchRequestEntries: entries });
  return (await sns.send(batch)).Failed ?? [];
}

/** A job's messages are one group, which keeps their order. */
function fifoFields(
  delivery: DeliverySpec,
  { id, job }: Pick<Message, 'id' | 'job'>,
): { MessageGroupId?: string; MessageDeduplicationId?: string } {
  if (!isFifo(delivery)) return {};
  return { MessageGroupId: job.replace(/[^!-~]/g, '_').slice(-MAX_GROUP_ID), MessageDeduplicationId: id };
}

function oneLine(text: string, length: number): string {
  return shorten(text.replace(/[\s\p{Cc}\ufffe\uffff]+/gu, ' ').trim(), length).replace(/\p{Cs}/gu, '');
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

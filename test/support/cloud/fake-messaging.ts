import { hash, randomUUID } from 'node:crypto';
import { AwsError } from './aws-error';
import { arn } from './fake-aws';

const MAX_BATCH = 10;
const TOPIC = { service: 'sns', action: 'sns:Publish', body: 'Message', maxBytes: 256 * 1024 };
const QUEUE = { service: 'sqs', action: 'sqs:SendMessage', body: 'MessageBody', maxBytes: 1024 * 1024 };
const FIFO_ID = /^[!-~]{1,128}$/;
const OUTSIDE_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

function validate(holds, code, message = code) {
  if (!holds) throw new AwsError(400, code, message);
}

const xml = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');
const members = (items) => items.map((item) => `<member>${xml(item)}</member>`).join('');

/** The query protocol flattens a list, as in `Entries.member.1.Id`. */
function entriesOf(input, list) {
  const entries: any[] = [];
  for (const [name, value] of Object.entries(input)) {
    const [, number, field] = new RegExp(`^${list}\\.member\\.(\\d+)\\.(.+)`).exec(name) ?? [];
    if (number) entries[Number(number) - 1] = { ...entries[Number(number) - 1], [field]: value };
  }
  return entries;
}

/** Our own SNS and SQS, as senders see them: batches, size limits, FIFO, and customer keys. */
export class FakeMessaging {
  /** What topics took, and what queues took. A FIFO target drops a duplicate. */
  readonly published: any[] = [];
  readonly queued: any[] = [];
  /** Runs before each message is taken. An AwsError that it throws fails that entry of a batch alone. */
  beforeMessage: any;
  private readonly seen = new Set<string>();

  constructor(private readonly cloud) {
    Object.assign(cloud.aws.operations, {
      Publish: (message, caller) => xml(this.publish(this.open(TOPIC, message.TopicArn, caller), message)),
      PublishBatch: (input, caller) => {
        const topic = this.open(TOPIC, input.TopicArn, caller);
        const { Successful, Failed } = this.batch(topic, entriesOf(input, 'PublishBatchRequestEntries'), (entry) =>
          this.publish(topic, entry),
        );
        return xml({ Successful: members(Successful), Failed: members(Failed) });
      },
      SendMessage: (message, caller) => this.enqueue(this.openQueue(message.QueueUrl, caller), message),
      SendMessageBatch: ({ QueueUrl, Entries }, caller) => {
        const queue = this.openQueue(QueueUrl, caller);
        return this.batch(queue, Entries, (entry) => this.enqueue(queue, entry));
      },
    });
  }

  private openQueue(url, caller) {
    const [account, name] = url.split('/').slice(-2);
    return { ...this.open(QUEUE, arn('sqs', name, { account, region: caller.region }), caller), url };
  }

  private open(kind, targetArn, caller) {
    caller.demand(kind.action, targetArn);
    const { properties = {} } = this.cloud.resources().find((each) => each.arn === targetArn) ?? {};
    if (properties.KmsMasterKeyId?.includes(':key/')) {
      const context = { 'kms:ViaService': `${kind.service}.${caller.region}.amazonaws.com` };
      for (const action of ['kms:GenerateDataKey', 'kms:Decrypt'])
        caller.demand(action, properties.KmsMasterKeyId, context);
    }
    return { ...kind, arn: targetArn, properties };
  }

  private batch(target, entries, send) {
    validate(entries.length > 0, 'EmptyBatchRequest');
    validate(entries.length <= MAX_BATCH, 'TooManyEntriesInBatchRequest');
    validate(new Set(entries.map(({ Id }) => Id)).size === entries.length, 'BatchEntryIdsNotDistinct');
    for (const { Id } of entries) validate(/^[\w-]{1,80}$/.test(Id), 'InvalidBatchEntryId');
    const bytes = Buffer.byteLength(entries.map((entry) => entry[target.body]).join(''));
    validate(bytes <= target.maxBytes, 'BatchRequestTooLong');
    const result = { Successful: [] as any[], Failed: [] as any[] };
    for (const entry of entries) {
      try {
        result.Successful.push({ Id: entry.Id, ...send(entry) });
      } catch (error) {
        if (!(error instanceof AwsError)) throw error;
        result.Failed.push({ Id: entry.Id, Code: error.code, Message: error.message, SenderFault: error.status < 500 });
      }
    }
    return result;
  }

  private publish(topic, message) {
    validate(!/^.{100}|\p{Cc}/su.test(message.Subject ?? ''), 'InvalidParameter', 'Subject');
    if (this.isNew(topic, message)) this.published.push({ TopicArn: topic.arn, ...message });
    return { MessageId: randomUUID() };
  }

  private enqueue(queue, message) {
    validate(!OUTSIDE_XML.test(message.MessageBody), 'InvalidMessageContents');
    if (this.isNew(queue, message)) this.queued.push({ QueueUrl: queue.url, ...message });
    return { MessageId: randomUUID(), MD5OfMessageBody: hash('md5', message.MessageBody) };
  }

  private isNew(target, message) {
    const { [target.body]: body = '', MessageGroupId, MessageDeduplicationId } = message;
    const bytes = Buffer.byteLength(body);
    const maxBytes = Number(target.properties.MaximumMessageSize ?? target.maxBytes);
    validate(bytes > 0 && bytes <= maxBytes, 'InvalidParameter', 'The message is empty or too long');
    this.beforeMessage?.(message);
    if (!target.arn.endsWith('.fifo')) {
      validate(!MessageDeduplicationId, 'InvalidParameter', 'MessageDeduplicationId is only for FIFO');
      return true;
    }
    const byContent = target.properties.ContentBasedDeduplication === 'true' ? hash('sha256', body) : '';
    const id = MessageDeduplicationId ?? byContent;
    validate(FIFO_ID.test(MessageGroupId ?? ''), 'InvalidParameter', 'FIFO needs a valid MessageGroupId');
    validate(FIFO_ID.test(id), 'InvalidParameter', 'FIFO needs a valid MessageDeduplicationId');
    const key = `${target.arn} ${id}`;
    return !this.seen.has(key) && Boolean(this.seen.add(key));
  }
}

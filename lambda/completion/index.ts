import type { Context } from 'aws-lambda';
import { readSecretWithIamRetry, s3ClientWithIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import type { CompletionSpec } from '../../core/contracts/completion';
import { fillSlots } from '../../core/contracts/slots';
import { runCompletion } from '../../core/engine/completion';
import { messageOf, summaryOf } from '../../core/errors';
import { blockingError, type CompletionResult } from '../../core/results/completion';
import type { Reply } from '../cloudformation/reply';
import { answerInTime, loadResource, type ResourceEvent } from '../cloudformation/resource';
import { emitMetrics, log } from '../log';
import { successBody } from './attributes';
import { PassedGate } from './passed-gates';

/** Parsing and storing a reply takes many times its size, and the function has 512 MB. */
const MAX_REPLY_BYTES = 16 * 2 ** 20;

const s3 = s3ClientWithIamRetry();

export function handler(event: ResourceEvent, context: Context): Promise<void> {
  return answerInTime(event, context, (reply, deadline) => respond(event, reply, deadline));
}

async function respond(event: ResourceEvent, reply: Reply, deadline: number): Promise<string> {
  const about = { request: event.RequestType, resource: event.LogicalResourceId };
  let spec: CompletionSpec | undefined;
  let result: CompletionResult | undefined;
  try {
    const resource = await loadResource<CompletionSpec>(event, s3);
    spec = fillSlots(resource.spec, resource.values);
    const store = new S3Store(s3, event.ResourceProperties.Bucket);
    const passed = spec.gate && new PassedGate(store, event, spec);
    const earlier = event.RequestType === 'Update' && (await passed?.find());
    if (earlier) return reply.success(earlier, spec.sensitive);

    result = await runCompletion(spec, {
      store,
      maxReplyBytes: MAX_REPLY_BYTES,
      readSecret: readSecretWithIamRetry,
      deadline: Math.min(deadline, Date.now() + spec.timeoutSeconds * 1000),
      eventId: `${event.StackId} ${event.RequestId}`,
    });
    const { key, reused, answer, verdict } = result;
    log({ ...about, key, reused, usage: answer?.usage, verdict: verdict.status, override: verdict.override?.kind });
    emitSpend(event, result);
    const failure = blockingError(spec, result);
    if (failure) throw failure;
    const body = successBody(spec, result, reply);
    await passed?.record(JSON.parse(body).Data);
    return body;
  } catch (error) {
    log({ ...about, error: summaryOf(error) });
    return reply.failure(
      spec?.sensitive ? summaryOf(error) : messageOf(error),
      result?.answer && howToKeep(event, result),
    );
  }
}

function emitSpend({ StackId }: ResourceEvent, { bought, origin, reused }: CompletionResult): void {
  const FallbackAnswers = origin?.fallback && !reused ? 1 : undefined;
  if (!bought && !FallbackAnswers) return;
  const { inputTokens: InputTokens, outputTokens: OutputTokens, usd: Usd } = bought ?? {};
  emitMetrics({ Stack: StackId.split('/')[1] ?? StackId }, { InputTokens, OutputTokens, Usd, FallbackAnswers });
}

function howToKeep(
  { RequestType, ResourceProperties: { Bucket } }: ResourceEvent,
  { address }: CompletionResult,
): string {
  const kept = `\nThe answer is kept at ${address}`;
  if (RequestType !== 'Create') return `${kept}, so deploying again does not ask again.`;
  return (
    `${kept}. If this deploy made that bucket, the rollback leaves it outside the stack and the next deploy asks again; to prevent that, call ` +
    `ChatCompletion.configure(this, { bucket: Bucket.fromBucketName(this, 'Answers', '${Bucket}') }).`
  );
}

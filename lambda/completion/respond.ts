import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import { readSecretWithIamRetry } from '../../core/aws/iam-retry';
import type { CompletionSpec } from '../../core/contracts/completion';
import { type CompletionPorts, runCompletion } from '../../core/engine/completion';
import { messageOf, summaryOf } from '../../core/errors';
import { blockingError, type CompletionResult } from '../../core/results/completion';
import { CompletionLedger, markUsed } from '../../core/storage/completion-ledger';
import type { Attributes, Reply } from '../cloudformation/reply';
import { emitMetrics, log } from '../log';
import { successBody } from './attributes';
import { type DeclaredResource, EarlierReply } from './earlier-reply';

/** Parsing and storing a reply takes many times its size, and the function has 512 MB. */
const MAX_REPLY_BYTES = 16 * 2 ** 20;

type Event = CloudFormationCustomResourceEvent<unknown>;

/** A resource's completion, whether the CDK or a person wrote its properties. */
export interface ResourceCompletion extends Pick<CompletionPorts, 'listPrices' | 'beforeBuying'> {
  readonly spec: CompletionSpec;
  /** Attributes besides the spec's readings, of which the reply takes the first that fit. */
  offer?(result: CompletionResult): Attributes;
  /** Runs when the resource fails although it has an answer. What it returns replaces the usual advice. */
  onFailure?(result: CompletionResult, reason: string): Promise<string | undefined>;
}

export interface Resource extends DeclaredResource {
  /** A rollback does not call this, so it may fail on what has changed since. */
  prepare(): ResourceCompletion | Promise<ResourceCompletion>;
}

/** The body of the reply to a Create or an Update. It never throws. */
export async function respond(
  event: Event,
  reply: Reply,
  deadline: number,
  load: () => Resource | Promise<Resource>,
): Promise<string> {
  const about = { request: event.RequestType, stack: stackNameOf(event), resource: event.LogicalResourceId };
  const isUpdate = event.RequestType === 'Update';
  let completion: ResourceCompletion | undefined;
  let result: CompletionResult | undefined;
  try {
    const resource = await load();
    const { store } = resource;
    const earlierReply = new EarlierReply(resource, event);
    const earlier = isUpdate && (await earlierReply.find());
    if (earlier) {
      if (earlier.key !== undefined) await markUsed(resource, earlier.key, event.StackId);
      log({ ...about, key: earlier.key, reused: true });
      if (earlier.isStandIn) emitMetrics({ Stack: about.stack }, { StandIns: 1 });
      return reply.success(earlier.attributes, resource.sensitive);
    }

    completion = await resource.prepare();
    const { spec, listPrices, beforeBuying } = completion;
    result = await runCompletion(spec, {
      store,
      listPrices,
      beforeBuying,
      maxReplyBytes: MAX_REPLY_BYTES,
      readSecret: readSecretWithIamRetry,
      deadline: Math.min(deadline, Date.now() + spec.timeoutSeconds * 1000),
      eventId: `${event.StackId} ${event.RequestId}`,
      stackId: event.StackId,
    });
    record(about, result);
    const error = blockingError(spec, result);
    if (error) throw error;
    const body = successBody(spec, result, reply, completion.offer?.(result));
    const key = result.failure ? await new CompletionLedger(store, spec).previousKey(event.StackId) : result.key;
    if (isUpdate || result.reused) await markUsed(resource, key, event.StackId);
    await earlierReply.record({
      attributes: JSON.parse(body).Data,
      key,
      isUnanswered: Boolean(result.failure),
      isStandIn: Boolean(result.standIn),
    });
    return body;
  } catch (error) {
    log({ ...about, error: summaryOf(error) });
    const reason = completion?.spec.sensitive ? summaryOf(error) : messageOf(error);
    if (!result || result.failure) return reply.failure(reason);
    const advice = (await completion?.onFailure?.(result, reason)) ?? ', so deploying again does not ask again.';
    return reply.failure(reason, `\nThe answer is kept at ${result.address}${advice}`);
  }
}

function record(about: { stack: string }, result: CompletionResult): void {
  const { key, reused, answer, verdict, failure, standIn, bought, origin } = result;
  const outcome = { verdict: verdict.status, override: verdict.override?.kind, failure: failure?.summary, standIn };
  log({ ...about, key, reused, usage: answer?.usage, ...outcome });

  const FallbackAnswers = origin?.fallback && !reused ? 1 : undefined;
  const StandIns = standIn && 1;
  if (!bought && !FallbackAnswers && !StandIns) return;
  const { inputTokens: InputTokens, outputTokens: OutputTokens, usd: Usd } = bought ?? {};
  emitMetrics({ Stack: about.stack }, { InputTokens, OutputTokens, Usd, FallbackAnswers, StandIns });
}

function stackNameOf({ StackId }: Event): string {
  return StackId.split('/')[1] ?? StackId;
}

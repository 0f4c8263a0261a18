import { FAILURE_KINDS, type Failure } from '../../providers/replies/failures';
import type { Call } from '../tasks/task';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;
/** Tries for an unbilled failure once the endpoint has been seen to work: enough to outlast two minutes of outage. */
const OUTAGE_TRIES = 13;

/** Enough to tell bad luck from an outage, which a fallback then takes over. */
const TRIES_BEFORE_FALLBACK = 4;

/** A failed call that is asked to wait for longer than this is not tried again. Throttling has its own limit. */
const MAX_RETRY_AFTER_MS = { withFallback: 5000, without: 120_000 };

export interface RetryConditions {
  /** Whether the endpoint has answered in this run. */
  readonly hasAnswers: boolean;
  /** Set where the caller cannot wait for another try. */
  readonly isLastTry?: boolean;
  /** Set while every call seems to fail. */
  readonly suspect?: Failure;
}

/** Whether the failure says nothing about its call, which then keeps all of its tries. */
export function isPostponed({ code }: Failure, { hasFallback }: Call): boolean {
  return code === 'throttled' || (FAILURE_KINDS[code].scope === 'endpoint' && !hasFallback);
}

/** Whether the same call may succeed later. */
export function isTransient({ code }: Failure): boolean {
  return FAILURE_KINDS[code].tries > 1;
}

/** Whether a call that has failed `tries` times, lastly in this way, is made again. */
export function shouldRetry(
  failure: Failure,
  tries: number,
  call: Call,
  { hasAnswers, isLastTry, suspect }: RetryConditions,
): boolean {
  const kind = FAILURE_KINDS[failure.code];
  const maxWaitMs = MAX_RETRY_AFTER_MS[call.hasFallback ? 'withFallback' : 'without'];
  if (isLastTry || !isTransient(failure) || (failure.retryAfterMs ?? 0) > maxWaitMs) return false;
  // Outside an outage, one of a pack's rows may be the cause, and splitting finds it sooner.
  if (call.hasFallback || (call.packSize && !suspect))
    return failure.code !== 'timed_out' && tries < TRIES_BEFORE_FALLBACK;
  return tries < (hasAnswers && !kind.billed ? OUTAGE_TRIES : kind.tries);
}

/** How long to wait after the `tries`-th failed try, if the first `immediate` retries need no wait. */
export function retryDelayMs(
  { retryAfterMs = 0 }: Pick<Failure, 'retryAfterMs'>,
  tries: number,
  immediate: number,
): number {
  const backoff = tries <= immediate ? 0 : Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (tries - immediate - 1));
  return Math.max(retryAfterMs, backoff * (0.5 + Math.random() / 2));
}

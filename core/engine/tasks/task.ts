import type { Outcome } from '../../providers/client';
import type { ChatRequest } from '../../request/schema';

/** One request to a model. */
export interface Call {
  readonly request: ChatRequest;
  /** The size of the request as JSON, which bounds its input tokens. */
  readonly bytes: number;
  /** The part of that which a task has added to the user's request. */
  readonly addedBytes?: number;
  /** Which of the fallbacks it goes to; absent for the first choice. */
  readonly fallback?: number;
  /** Whether another model is asked if this one gives no answer. */
  readonly hasFallback?: boolean;
  /** Set where it is a cheap way to the answer: how many rows may share one such call. */
  readonly packSize?: number;
  /** Whether it goes to the cheaper model, and how sure that must be for its answer to be kept. */
  readonly isCheaper?: true;
  readonly minConfidence?: number;
  /** Which repair it is, from 1. */
  readonly repair?: number;
}

/**
 * Says which call comes next, given the outcomes so far: it yields a call, and is resumed with how that ended once its
 * retries are over. Tasks wrap each other with `yield*`. They do no I/O, so replaying stored outcomes restores one.
 */
export type Task<Result = Outcome> = Generator<Call, Result, Outcome>;

export function callOf(request: ChatRequest): Call {
  return { request, bytes: Buffer.byteLength(JSON.stringify(request)) };
}

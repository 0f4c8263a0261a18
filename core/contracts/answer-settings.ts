import { QuotingError, summaryOf, UserError } from '../errors';
import { checkRequest } from '../providers/endpoints/check-request';
import { fixedModelOf } from '../providers/endpoints/endpoint';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { Price } from '../providers/prices/rates';
import type { ChatRequest } from '../request/schema';

/** A model to ask when those before it gave no answer. */
export interface FallbackSpec {
  readonly model: string;
  /** The first choice's by default. */
  readonly endpoint?: EndpointSpec;
  /** Replaces the published price. */
  readonly price?: Price;
}

/** How a request that has no good answer yet may come to one. */
export interface AnswerSettings {
  /** How often an answer that misses its schema or tool choice is asked for again. */
  readonly repairs?: number;
  /** Takes a reply that ended at its cap for an answer. */
  readonly acceptTruncated?: boolean;
  readonly fallbacks?: FallbackSpec[];
}

/** Throws, naming the fallback, if it cannot take the request. Text that matches `deferred` is checked once it is known. */
export function checkFallback(
  first: EndpointSpec,
  { model, endpoint }: FallbackSpec,
  request: ChatRequest,
  deferred?: RegExp,
): void {
  if (!endpoint && fixedModelOf(first)) {
    throw new UserError(
      `The fallback ${model} would reach the same deployment, which serves one model; give the fallback an endpoint`,
    );
  }
  try {
    checkRequest(endpoint ?? first, { ...request, model }, { deferred });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new QuotingError(`The fallback ${model}: ${summaryOf(error)}`, `The fallback ${model}: ${error.message}`);
  }
}

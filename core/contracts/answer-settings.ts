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

/** The ways in which a run may cut its bill, where a sample shows that enough rows still get their plain answer. */
export interface SavingsSpec {
  /** That share of the rows, from 0 to 1. */
  readonly agreement: number;
  readonly pack?: boolean;
  readonly cheaper?: FallbackSpec;
}

/** How a request that has no good answer yet may come to one. */
export interface AnswerSettings {
  /** How often an answer that misses its schema or tool choice is asked for again. */
  readonly repairs?: number;
  /** Takes a reply that ended at its cap for an answer. */
  readonly acceptTruncated?: boolean;
  readonly fallbacks?: FallbackSpec[];
}

/** Throws, naming the model, if it cannot take the request. Text that matches `deferred` is checked once it is known. */
export function checkOtherModel(
  role: 'fallback' | 'cheaper model',
  first: EndpointSpec,
  { model, endpoint }: FallbackSpec,
  request: ChatRequest,
  deferred?: RegExp,
): void {
  const name = `The ${role} ${model}`;
  if (!endpoint && fixedModelOf(first)) {
    throw new UserError(
      `${name} would reach the same deployment, which serves one model; give the ${role} an endpoint`,
    );
  }
  try {
    checkRequest(endpoint ?? first, { ...request, model }, { deferred });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new QuotingError(`${name}: ${summaryOf(error)}`, `${name}: ${error.message}`);
  }
}

export function checkFallback(
  first: EndpointSpec,
  fallback: FallbackSpec,
  request: ChatRequest,
  deferred?: RegExp,
): void {
  checkOtherModel('fallback', first, fallback, request, deferred);
}

import type { AnswerSettings, FallbackSpec } from '../contracts/answer-settings';
import { DEFAULT_REPAIRS } from '../contracts/repairs';
import type { EndpointSpec } from '../providers/endpoints/spec';
import { ledgerKeys } from './ledger-key';

/** How an answer was got, where that is not by asking the user's request once. It is stored with the answer. */
export interface Origin {
  /** `id` names the model together with its endpoint. */
  readonly fallback?: { readonly model: string; readonly id: string };
  readonly repairs?: number;
  readonly isTruncated?: true;
}

export type AnsweringSpec = AnswerSettings & { readonly endpoint: EndpointSpec };

export function fallbackId(first: EndpointSpec, { endpoint = first, model }: FallbackSpec): string {
  return ledgerKeys(endpoint)({ model, messages: [] }).slice(0, 12);
}

/** Says whether these settings would have accepted a stored answer. Only then is it reused. */
export function acceptsOrigin(spec: AnsweringSpec): (origin: Origin | undefined) => boolean {
  const { endpoint, fallbacks = [], repairs: allowed = DEFAULT_REPAIRS, acceptTruncated = false } = spec;
  const ids = fallbacks.map((fallback) => fallbackId(endpoint, fallback));
  return ({ fallback, repairs = 0, isTruncated } = {}) =>
    (!fallback || ids.includes(fallback.id)) && repairs <= allowed && (!isTruncated || acceptTruncated);
}

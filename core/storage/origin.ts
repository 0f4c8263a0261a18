import type { AnswerSettings, FallbackSpec, SavingsSpec } from '../contracts/answer-settings';
import { DEFAULT_REPAIRS } from '../contracts/repairs';
import type { EndpointSpec } from '../providers/endpoints/spec';
import { JOB_KEYS } from './layout';
import { ledgerKeys } from './ledger-key';
import type { PreparedRun } from './records/prepared';

/** `id` names the model together with its endpoint. */
interface OtherModel {
  readonly model: string;
  readonly id: string;
}

/** How an answer was got, where that is not by asking the user's request once. It is stored with the answer. */
export interface Origin {
  readonly fallback?: OtherModel;
  /** Set where it was got in a cheap way, which a sample had certified for this agreement. `pack` is its pack's size. */
  readonly saving?: { readonly agreement: number; readonly pack?: number; readonly cheaper?: OtherModel };
  readonly repairs?: number;
  readonly isTruncated?: true;
}

export type AnsweringSpec = AnswerSettings & { readonly endpoint: EndpointSpec; readonly savings?: SavingsSpec };

/** Every answer of such a model needs its id, which takes a hash. */
const otherModels = new WeakMap<FallbackSpec, OtherModel>();

export function otherModelOf(first: EndpointSpec, other: FallbackSpec): OtherModel {
  const { endpoint = first, model } = other;
  if (!otherModels.has(other))
    otherModels.set(other, { model, id: ledgerKeys(endpoint)({ model, messages: [] }).slice(0, 12) });
  return otherModels.get(other) as OtherModel;
}

/** Says whether these settings would have accepted a stored answer. Only then is it reused. */
export function acceptsOrigin(spec: AnsweringSpec): (origin: Origin | undefined) => boolean {
  const { endpoint, fallbacks = [], repairs: allowed = DEFAULT_REPAIRS, acceptTruncated = false, savings } = spec;
  const ids = fallbacks.map((fallback) => otherModelOf(endpoint, fallback).id);
  const cheaperId = savings?.cheaper && otherModelOf(endpoint, savings.cheaper).id;
  const acceptsSaving = ({ agreement, pack, cheaper }: NonNullable<Origin['saving']>): boolean =>
    savings !== undefined &&
    agreement >= savings.agreement &&
    (!pack || savings.pack === true) &&
    (!cheaper || cheaper.id === cheaperId);
  return ({ fallback, repairs = 0, isTruncated, saving } = {}) =>
    (!fallback || ids.includes(fallback.id)) &&
    repairs <= allowed &&
    (!isTruncated || acceptTruncated) &&
    (!saving || acceptsSaving(saving));
}

/** Where runs of the same rows under the same savings find their samples so far. */
export function savingsKey({ fingerprint, spec: { endpoint, savings } }: PreparedRun): string {
  const cheaper = savings?.cheaper && otherModelOf(endpoint, savings.cheaper).id;
  return JOB_KEYS.savings(JSON.stringify([fingerprint, savings?.agreement, savings?.pack === true, cheaper]));
}

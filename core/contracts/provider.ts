import { type JsonObject, mapValues } from '../json';
import type { EndpointSpec } from '../providers/endpoints/spec';
import { fillSlots } from './slots';

/** The name of the endpoint for resources that name none. */
export const DEFAULT_ENDPOINT = 'default';
export const DEFAULT_EXPORT_NAME = 'chat-completions';

/** What a provider's owner has fixed. It reaches the function through its environment, never through a resource. */
export interface ProviderSpec {
  readonly endpoints: Record<string, { readonly spec: EndpointSpec; readonly defaults?: JsonObject }>;
  /** The models that may be asked, with commas between them, as a template's parameter gives them. */
  readonly models?: string;
  readonly maxTokens?: number;
}

/** The function's environment variables. */
export const PROVIDER_VARIABLES = {
  bucket: 'BUCKET',
  /** The spec as JSON text, with slots. */
  spec: 'SPEC',
  /** Where a spec that is too long for the environment is, as an s3:// address. */
  specAddress: 'SPEC_ADDRESS',
  /** Followed by a slot's id. */
  slot: 'SLOT_',
} as const;

/** An empty value, as of a parameter that was not given, leaves its setting out. */
export function fillProviderSlots(spec: ProviderSpec, environment: NodeJS.ProcessEnv): ProviderSpec {
  const { slot } = PROVIDER_VARIABLES;
  const values = Object.entries(mapValues(environment, (value) => value || undefined))
    .filter(([name]) => name.startsWith(slot))
    .map(([name, value]) => [name.slice(slot.length), value]);
  return fillSlots(spec, Object.fromEntries(values));
}

import { priceProviderOf } from '../providers/endpoints/endpoint';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { Price } from '../providers/prices/rates';
import { priceKey } from '../providers/prices/worst-case';
import type { ChatRequest } from '../request/schema';

/**
 * The variable in which a stack's handler gets the list prices that synth looked up, as loading the list would add a
 * third to its cold start. In a completion's properties, they would update it whenever a price changed.
 */
export const LIST_PRICES_VARIABLE = 'LIST_PRICES';

/** By `listPriceKey`. Null where the list has no price. */
export type ListPrices = Record<string, Price | null>;

export function listPriceKey(endpoint: EndpointSpec, request: ChatRequest): string {
  return `${priceProviderOf(endpoint) ?? ''}|${priceKey(request)}`;
}

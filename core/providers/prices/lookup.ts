import type { PriceContext } from '@pydantic/genai-prices';
import { UserError } from '../../errors';
import type { ChatRequest } from '../../request/schema';
import { priceProviderOf, serverOf } from '../endpoints/endpoint';
import type { EndpointSpec } from '../endpoints/spec';
import { halved, type Price } from './rates';
import { type Budget, isLimited } from './spend';
import { cachesForAnHour, hasUnlistedCosts, missingBound } from './worst-case';

const AT_MOST_STANDARD_PRICE = ['auto', 'default', 'flex', 'scale', 'reserved'];

export interface Pricing {
  readonly endpoint: EndpointSpec;
  /** Replaces the list price. */
  readonly price?: Price;
}

/** The user's price, or else the list price. */
export function priceOf({ price, endpoint }: Pricing, request: ChatRequest): Price | undefined {
  if (price || hasUnlistedCosts(request)) return price;
  const listed = listPrice(endpoint, request, { service_tier: request.service_tier ?? 'default' });
  if (!listed || !hasPremiumTier(request)) return listed;
  // Where the list has no price for a tier, it silently returns the standard one.
  return listed.output === listPrice(endpoint, request, { service_tier: 'default' })?.output ? undefined : listed;
}

/** Names what a request that has no list price lacks one for. */
export function unpricedPart(request: ChatRequest): string {
  if (hasUnlistedCosts(request)) return 'audio or web searches';
  const tier = hasPremiumTier(request) ? ` in the ${request.service_tier} tier` : '';
  return `the model ${request.model}${tier}${cachesForAnHour(request) ? ' with one-hour cache writes' : ''}`;
}

function hasPremiumTier({ service_tier: tier = 'default' }: ChatRequest): boolean {
  return !AT_MOST_STANDARD_PRICE.includes(tier);
}

/** The price in the endpoint's Batch API. Undefined where it has none, or where the live price is unknown. */
export function batchPriceOf(spec: Pricing, request: ChatRequest): Price | undefined {
  const live = serverOf(spec.endpoint).batchApi && priceOf(spec, { ...request, service_tier: undefined });
  if (!live) return undefined;
  const listed = spec.price ? undefined : listPrice(spec.endpoint, request, { processing: 'batch' });
  // Where the list has no batch price, as for all of Azure and AWS, it silently returns the live one.
  return listed && listed.output < live.output ? listed : halved(live);
}

function listPrice(endpoint: EndpointSpec, request: ChatRequest, context: PriceContext): Price | undefined {
  // Loaded on first use, as most synths need no price list.
  const { publishedPrice }: typeof import('./published') = require('./published');
  return publishedPrice(request.model, priceProviderOf(endpoint), context, cachesForAnHour(request));
}

export function contextWindowOf(endpoint: EndpointSpec, model: string): number | undefined {
  const { publishedContext }: typeof import('./published') = require('./published');
  return publishedContext(model, priceProviderOf(endpoint));
}

/** Throws, saying what to add, if the budget could not be kept for this request. */
export function checkBudget(
  budget: Budget,
  request: ChatRequest,
  maxInputTokens: number | undefined,
  hasPrice: () => unknown,
  subject = 'the request',
): void {
  if (!isLimited(budget)) return;
  const missing = missingBound(request, maxInputTokens);
  if (missing) throw new UserError(`A budget cannot hold, as ${subject} ${missing}`);
  if (budget.usd === undefined || hasPrice()) return;
  throw new UserError(
    `A budget in dollars needs a price, and none is known for ${unpricedPart(request)}; add price (--price INPUT,OUTPUT), or budget in tokens`,
  );
}

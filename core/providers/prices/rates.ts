import type { Usage } from '../replies/answer';

/** Dollars per million tokens. */
export interface Rates {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

export interface Price extends Rates {
  /** Dollars per request, on top. */
  readonly perRequest?: number;
  /** Rates that apply to the whole request once its input is longer than `above`, in rising order. */
  readonly tiers?: readonly (Rates & { readonly above: number })[];
}

/** The provider's own figure where it gives one, since list prices leave out fees. */
export function costOf(price: Price, usage: Usage): number {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, usd } = usage;
  if (usd !== undefined) return usd;
  const { input, output, cacheRead = input, cacheWrite = input } = ratesAt(price, inputTokens);
  const plain = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
  const perMillion =
    plain * input + cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite + outputTokens * output;
  return perMillion / 1e6 + (price.perRequest ?? 0);
}

/** The most that this many tokens can cost, however they are cached. */
export function highestCost(price: Price, inputTokens: number, outputTokens: number): number {
  const { input, output, cacheWrite = input } = ratesAt(price, inputTokens);
  return (inputTokens * Math.max(input, cacheWrite) + outputTokens * output) / 1e6 + (price.perRequest ?? 0);
}

/** What the Batch APIs charge. Few of their models discount cached input further, so no such discount is assumed. */
export function halved({ perRequest, tiers, ...rates }: Price): Price {
  const half = ({ input, output, cacheWrite }: Rates): Rates => ({
    input: input / 2,
    output: output / 2,
    cacheWrite: cacheWrite && cacheWrite / 2,
  });
  return { ...half(rates), perRequest, tiers: tiers?.map((tier) => ({ ...half(tier), above: tier.above })) };
}

function ratesAt(price: Price, inputTokens: number): Rates {
  return price.tiers?.findLast((tier) => inputTokens > tier.above) ?? price;
}

import { calcPrice, type ModelPrice, type PriceContext } from '@pydantic/genai-prices';
import type { Price, Rates } from './rates';

const HOUR_MS = 3_600_000;

/** How many tokens a model's context holds, or undefined if that is not published. */
export function publishedContext(model: string, providerId: string | undefined): number | undefined {
  return calcPrice({}, model, { providerId })?.model.context_window;
}

/** A model's list price, or undefined if none is published. Without a provider, the model's name picks one. */
export function publishedPrice(
  model: string,
  providerId: string | undefined,
  priceContext: PriceContext,
  cachesForAnHour: boolean,
): Price | undefined {
  const at = (hoursAhead: number) =>
    calcPrice({ input_tokens: 1000, output_tokens: 1000 }, model, {
      providerId,
      priceContext,
      timestamp: new Date(Date.now() + hoursAhead * HOUR_MS),
    });
  const now = at(0);
  // Some providers charge by the time of day, and a budget must hold at the highest price.
  const byHour = Array.isArray(now?.model.prices) ? Array.from({ length: 24 }, (_, hour) => at(hour)) : [now];
  const highest = byHour.sort((a, b) => (b?.total_price ?? 0) - (a?.total_price ?? 0))[0]?.model_price;
  if (!highest || (cachesForAnHour && highest.cache_write_1h_mtok === undefined)) return undefined;
  const listed = cachesForAnHour ? { ...highest, cache_write_mtok: highest.cache_write_1h_mtok } : highest;
  const thresholds = Object.values(listed).flatMap((rate) =>
    typeof rate === 'object' ? rate.tiers.map((tier) => tier.start) : [],
  );
  return {
    ...ratesAbove(listed, 0),
    perRequest: (rateAbove(listed.requests_kcount, 0) ?? 0) / 1000,
    tiers: [...new Set(thresholds)].sort((a, b) => a - b).map((above) => ({ above, ...ratesAbove(listed, above) })),
  };
}

function ratesAbove(listed: ModelPrice, tokens: number): Rates {
  return {
    input: rateAbove(listed.input_mtok, tokens) ?? 0,
    output: rateAbove(listed.output_mtok, tokens) ?? 0,
    cacheRead: rateAbove(listed.cache_read_mtok, tokens),
    cacheWrite: rateAbove(listed.cache_write_mtok, tokens),
  };
}

function rateAbove(rate: ModelPrice[string], tokens: number): number | undefined {
  return typeof rate === 'object' ? (rate.tiers.findLast((tier) => tier.start <= tokens)?.price ?? rate.base) : rate;
}

import { batchedCheaperModel } from '../../contracts/savings';
import { UserError } from '../../errors';
import { batchPriceOf, priceOf } from '../../providers/prices/lookup';
import { priceKey } from '../../providers/prices/worst-case';
import type { ChatRequest } from '../../request/schema';
import type { PreparedRun } from '../../storage/records/prepared';

/** Records the cheaper model's price for a kind of request. It throws without both prices, as ways are ranked by cost. */
export function recordCheaperPrice(prepared: PreparedRun, own: ChatRequest): void {
  const { spec } = prepared;
  if (!spec.savings?.cheaper) return;
  const { model, endpoint = spec.endpoint, price: stated } = spec.savings.cheaper;
  const [pricing, request] = [
    { endpoint, price: stated },
    { ...own, model },
  ];
  const [key, price] = [priceKey(request), priceOf(pricing, request)];
  const unpriced = prepared.prices[priceKey(own)]
    ? !price && `${model}; give cheaperPrice (--cheaper-price`
    : `${own.model}; give price (--price`;
  if (unpriced)
    throw new UserError(
      `A cheaper model needs the prices of both models, and none is known for ${unpriced} INPUT,OUTPUT)`,
    );
  prepared.cheaperPrices = { ...prepared.cheaperPrices, [key]: price ?? null };
  if (batchedCheaperModel(spec))
    prepared.batchPrices = { ...prepared.batchPrices, [key]: batchPriceOf(pricing, request) ?? null };
}

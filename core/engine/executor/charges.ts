import type { Outcome } from '../../providers/client';
import { costOf, type Price } from '../../providers/prices/rates';
import { type Bill, NOTHING, type Spend } from '../../providers/prices/spend';
import { worstCase } from '../../providers/prices/worst-case';
import type { Usage } from '../../providers/replies/answer';
import { FAILURE_KINDS } from '../../providers/replies/failures';
import type { Call } from '../tasks/task';

/** A call's price, and the most that it can take. */
export interface Quote {
  readonly price: Price | undefined;
  readonly worst: Spend;
}

/** What a try took. */
export interface Charge {
  readonly usage?: Usage;
  /** The price of that usage, if it is known. */
  readonly usd?: number;
  /** What counts against a budget. */
  readonly counted: Spend;
}

export type Quoter = (call: Call) => Quote;

export function quoter(priceFor: (call: Call) => Price | undefined, maxInputTokens?: number): Quoter {
  return (call) => {
    const price = priceFor(call);
    return { price, worst: worstCase(call.request, call.bytes, price, maxInputTokens) };
  };
}

/** Without usage, an answer or an unknown outcome counts at its worst case, and an HTTP error as nothing. */
export function chargeFor({ price, worst }: Quote, { failure, usage }: Outcome): Charge {
  if (!usage) return { counted: !failure || FAILURE_KINDS[failure.code].billed ? worst : NOTHING };
  const usd = price && costOf(price, usage);
  return { usage, usd, counted: { tokens: usage.inputTokens + usage.outputTokens, usd: usd ?? 0 } };
}

export function addToBill(bill: Bill | undefined, { usage, usd }: Charge): Bill | undefined {
  if (!usage) return bill;
  const { inputTokens, outputTokens, usd: earlierUsd } = bill ?? { inputTokens: 0, outputTokens: 0, usd: 0 };
  return {
    inputTokens: inputTokens + usage.inputTokens,
    outputTokens: outputTokens + usage.outputTokens,
    usd: usd === undefined || earlierUsd === undefined ? undefined : earlierUsd + usd,
  };
}

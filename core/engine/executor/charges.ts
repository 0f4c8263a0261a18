import type { Outcome } from '../../providers/client';
import { costOf, highestCost, type Price } from '../../providers/prices/rates';
import {
  type Bill,
  highestSurcharge,
  larger,
  NOTHING,
  plus,
  type Spend,
  type Surcharge,
} from '../../providers/prices/spend';
import { hasHiddenInput, outputCapOf, worstCase } from '../../providers/prices/worst-case';
import { fewestOutputTokens } from '../../providers/replies/check-usage';
import { FAILURE_KINDS } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import type { Call } from '../tasks/task';

/** Extra cost beyond this many times the list price is a fee per request, and no markup. */
const MAX_MARKUP = 30;

/** A call's price, and the most that it can take. */
export interface Quote {
  readonly price: Price | undefined;
  readonly worst: Spend;
  /** The one that `worst` includes. */
  readonly surcharge?: Surcharge;
}

/** What a try took. */
export interface Charge {
  /** Absent where the server reported no usage. */
  readonly bill?: Bill;
  /** What counts against a budget. */
  readonly counted: Spend;
}

/** Gives each call's worst case, and raises it by what the provider is seen to charge beyond its list. */
export class Quoter {
  public constructor(
    private readonly priceFor: (call: Call) => Price | undefined,
    private readonly maxInputTokens?: number,
    public surcharge?: Surcharge,
  ) {}

  public quote(call: Call): Quote {
    const { maxInputTokens, surcharge } = this;
    const { inputTokens = 0, feeUsd = 0, factor = 1 } = surcharge ?? {};
    const price = this.priceFor(call);
    const stated = maxInputTokens && maxInputTokens + (call.addedBytes ?? 0);
    const { tokens, usd } = worstCase(call.request, call.bytes + inputTokens, price, stated);
    // A reply does not show whether its extra cost is a fee or a markup, so the worst case covers either.
    return { price, surcharge, worst: { tokens, usd: Math.max(usd + feeUsd, usd * factor) } };
  }

  /** Learns from a call's usage. Returns false if that shows that no worst case can be known. */
  public learn({ request }: Call, { price, worst }: Quote, outcome: Outcome): boolean {
    const { usage } = outcome;
    if (unreportedExcess(request, outcome) > 0) return false;
    if (!usage) return true;
    const cap = outputCapOf(request) ?? Number.POSITIVE_INFINITY;
    const hasExtraInput = usage.inputTokens > worst.tokens - cap && Number.isFinite(cap);
    const listed = price && usage.usd !== undefined ? costOf(price, { ...usage, usd: undefined }) : 0;
    const extraUsd = price ? (usage.usd ?? 0) - listed : 0;
    if (hasExtraInput || extraUsd > 0) {
      this.surcharge = highestSurcharge(this.surcharge, {
        inputTokens: hasExtraInput ? usage.inputTokens : 0,
        feeUsd: extraUsd,
        factor: listed > 0 ? Math.min(MAX_MARKUP, 1 + extraUsd / listed) : 1,
      });
    }
    return usage.outputTokens <= cap && !(hasExtraInput && hasHiddenInput(request));
  }
}

/** Without usage that can be true, an answer or an unknown outcome counts at its worst case, and an HTTP error as nothing. */
export function chargeFor({ request }: Call, { price, worst: quoted }: Quote, outcome: Outcome): Charge {
  const { failure, usage, isUsageImplausible } = outcome;
  const excess = unreportedExcess(request, outcome);
  const worst = excess > 0 ? plus(quoted, { tokens: excess, usd: price ? highestCost(price, 0, excess) : 0 }) : quoted;
  if (!usage) return { counted: !failure || FAILURE_KINDS[failure.code].billed ? worst : NOTHING };
  const { inputTokens, outputTokens } = usage;
  const usd = price ? costOf(price, usage) : usage.usd;
  const reported = { tokens: inputTokens + outputTokens, usd: usd ?? 0 };
  return { bill: { inputTokens, outputTokens, usd }, counted: isUsageImplausible ? larger(worst, reported) : reported };
}

/** By how many tokens, at least, a reply whose usage says nothing is longer than its cap. */
function unreportedExcess(
  request: ChatRequest,
  { usage, isUsageImplausible, answer, reply = answer }: Outcome,
): number {
  if (!reply || (usage && !isUsageImplausible)) return 0;
  return fewestOutputTokens(reply.completion) - (outputCapOf(request) ?? Number.POSITIVE_INFINITY);
}

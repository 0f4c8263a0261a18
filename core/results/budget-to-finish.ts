import { type Budget, larger, mapBudget, NOTHING, plus, type Spend } from '../providers/prices/spend';
import { priceKey, worstCase } from '../providers/prices/worst-case';
import { attachedBytes } from '../request/media';
import type { ChatRequest } from '../request/schema';
import type { RowLine } from '../storage/lines';
import type { PreparedRun } from '../storage/records/prepared';
import type { RowCosts } from '../storage/records/summary';

/** The rows left may well cost a little more than those so far. */
const MARGIN = 1.1;
/** Few texts have shorter tokens. */
const BYTES_PER_TOKEN = 3;

/** Gives the most that a row's first call can take. */
export function worstCaseOfRow({ shared, prices, spec }: PreparedRun): (line: RowLine) => Spend {
  const sharedBytes = Buffer.byteLength(JSON.stringify(shared));
  return ({ request: own }) => {
    const request: ChatRequest = Object.assign(JSON.parse(own), shared);
    const price = prices[priceKey(request)] ?? undefined;
    return worstCase(
      request,
      sharedBytes + Buffer.byteLength(own) + attachedBytes(request),
      price,
      spec.maxInputTokens,
    );
  };
}

export function newRowCosts(): RowCosts {
  return {
    billed: { rows: 0, bytes: 0, tokens: 0, usd: 0 },
    open: { rows: 0, bytes: 0, worst: NOTHING, largest: NOTHING },
  };
}

export function countOpenRow({ open }: RowCosts, bytes: number, worst: Spend): void {
  open.rows++;
  open.bytes += bytes;
  open.worst = plus(open.worst, worst);
  open.largest = larger(open.largest, worst);
}

/**
 * The limits under which the open rows should fit: what the billed ones cost, by number or by size, and room to
 * reserve a last call. With no bill to go by, it is their worst case. No limit is lowered.
 */
export function budgetToFinish(budget: Budget, counted: Spend, { billed, open }: RowCosts): Budget {
  const byNumber = open.rows / billed.rows;
  const extraTokens = Math.max(0, open.bytes - billed.bytes * byNumber) / BYTES_PER_TOKEN;
  // Longer rows take more input, and may get longer answers too.
  const scale = Math.max(byNumber + extraTokens / billed.tokens, open.bytes / billed.bytes);
  const needed = billed.rows > 0 ? plus(open.largest, billed, scale * MARGIN) : open.worst;
  return mapBudget(budget, (limit, unit) => {
    const total = counted[unit] + needed[unit];
    return total > limit ? roundUp(total) : limit;
  });
}

/** To two digits, so that it is printed as it is. */
function roundUp(amount: number): number {
  const step = 10 ** (Math.floor(Math.log10(amount)) - 1);
  return Number((Math.ceil(amount / step) * step).toPrecision(2));
}

import type { RunSpec } from '../../contracts/run';
import { priceOf } from '../../providers/prices/lookup';
import { highestCost, type Price } from '../../providers/prices/rates';
import type { Trial } from '../../storage/records/savings';
import type { Call } from '../tasks/task';
import { packedCall } from '../work/pack-task';

export const LARGEST_PACK = 32;
/** What the first sample tries. It judges other sizes by these. */
const FIRST_SIZES = [1, 8, LARGEST_PACK];
/** A larger pack is worth a trial only if it is this much cheaper, for each row, than the last. */
const MIN_GAIN = 0.1;
const BYTES_PER_TOKEN = 4;
/** A guess at a closed answer. */
const ANSWER_TOKENS = 12;
/** Without a price, tokens are what is saved. */
const BY_TOKENS: Price = { input: 1, output: 1 };

/** A trial, and a guess at its cost as a share of a plain call's. */
export interface Candidate {
  readonly trial: Trial;
  readonly cost: number;
}

/** The trials that could pay for rows like these, judging by their size and the prices. */
export function candidatesFor(spec: RunSpec, calls: Call[]): Candidate[] {
  const { pack, cheaper } = spec.savings ?? {};
  const { request } = calls[0] as Call;
  const costOf = (price: Price, packs: Call[], rows: number): number =>
    packs.reduce(
      (sum, { bytes }) => sum + highestCost(price, bytes / BYTES_PER_TOKEN, (ANSWER_TOKENS * rows) / packs.length),
      0,
    );
  const own = priceOf(spec, request) ?? BY_TOKENS;
  const cheaperPrice =
    cheaper &&
    priceOf(
      { endpoint: cheaper.endpoint ?? spec.endpoint, price: cheaper.price },
      { ...request, model: cheaper.model },
    );

  const candidates: Candidate[] = [];
  let last = Number.POSITIVE_INFINITY;
  for (const size of pack ? FIRST_SIZES : [1]) {
    const members = Array.from({ length: size }, (_, index) => calls[index % calls.length] as Call);
    const [packed, plainCost] = [packedCall(members), costOf(own, members, size)];
    const shareAt = (price: Price): number => costOf(price, [packed], size) / plainCost;
    if (shareAt(own) > (1 - MIN_GAIN) * last) continue;
    last = shareAt(own);
    candidates.push({ trial: { size }, cost: last });
    if (cheaperPrice) candidates.push({ trial: { size, isCheaper: true }, cost: shareAt(cheaperPrice) });
  }
  return candidates.filter(({ cost }) => cost <= 1 - MIN_GAIN);
}

import type { SavingsSpec } from '../../contracts/answer-settings';
import type { Trial } from '../../storage/records/savings';
import type { Call } from '../tasks/task';
import { packedCall } from '../work/pack-task';

const PACK_SIZES = [2, 4, 8, 16, 32];
export const LARGEST_PACK = Math.max(...PACK_SIZES);
/** A larger pack is worth a trial only if it is this much smaller, for each row, than the last. */
const MIN_GAIN = 0.1;

/** A trial, and a guess at its cost as a share of a plain call's. */
export interface Candidate {
  readonly trial: Trial;
  readonly cost: number;
}

/** The trials that could pay for calls like these. `priceRatio` is the cheaper model's price over the model's own. */
export function candidatesFor({ pack, cheaper }: SavingsSpec, calls: Call[], priceRatio: number): Candidate[] {
  const sizes = [{ size: 1, cost: 1 }];
  for (const size of pack ? PACK_SIZES : []) {
    const members = Array.from({ length: size }, (_, index) => calls[index % calls.length] as Call);
    const cost = packedCall(members).bytes / members.reduce((sum, { bytes }) => sum + bytes, 0);
    if (cost <= (1 - MIN_GAIN) * (sizes.at(-1)?.cost ?? 1)) sizes.push({ size, cost });
  }
  return [
    ...sizes.slice(1).map(({ size, cost }) => ({ trial: { size }, cost })),
    ...(cheaper ? sizes : []).map(({ size, cost }) => ({
      trial: { size, isCheaper: true as const },
      cost: cost * priceRatio,
    })),
  ].filter(({ cost }) => cost <= 1 - MIN_GAIN);
}

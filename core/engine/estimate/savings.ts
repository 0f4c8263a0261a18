import type { RunSpec } from '../../contracts/run';
import { fewestRows, firstSample, MAX_TRIAL_SHARE } from '../savings/decide';
import { candidatesFor } from '../savings/trials';
import type { Call } from '../tasks/task';
import type { Estimate } from './estimate';

/** What a run pays if the cheapest way is certified for every row, and if no way is. `calls` are some of its rows. */
export function savingsRange(
  spec: RunSpec,
  calls: Call[],
  { toBuy, cost }: Pick<Estimate, 'toBuy' | 'cost'>,
): Estimate['savings'] {
  if (!spec.savings || toBuy === 0) return undefined;
  const plainUsd = (spec.batchApi ? cost.batch : cost).likelyUsd;
  const needed = fewestRows(spec.savings.agreement);
  const candidates = toBuy < needed ? [] : candidatesFor(spec, calls);
  const sample = candidates.length > 0 && firstSample(toBuy, candidates);
  if (!sample) return { lowUsd: plainUsd, highUsd: plainUsd, fewestRows: needed };
  // A second sample is at least as large as the first.
  const sampled = (2 * sample.rows) / toBuy;
  const cheapest = Math.min(...candidates.map((candidate) => candidate.cost));
  return { lowUsd: plainUsd * (sampled + cheapest), highUsd: plainUsd * (1 + MAX_TRIAL_SHARE), fewestRows: needed };
}

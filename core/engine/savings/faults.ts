import { chanceOfAtLeast } from '../../gates/statistics';
import type { SampledRow, TrialResult } from '../../storage/records/savings';

/** A pack with more misses than this, as a share of its rows, may have gone wrong as a whole. */
const MANY = 1 / 3;
/** The chance of taking independent misses for that. */
const FALSE_ALARM = 0.001;

/**
 * The bound takes each row for a draw of its own, which does not hold where a pack's rows go wrong together, as when
 * answers slip by one place. A trial that shows such a pack therefore counts as wrong throughout.
 */
export function withoutJointMisses(rows: SampledRow[]): SampledRow[] {
  const isJoint = byTrial(rows).map(hasJointMisses);
  const discredited = (result: TrialResult): TrialResult => ({ ...result, miss: 1, isJoint: true });
  return rows.map((row) => ({
    ...row,
    trials: row.trials.map((result, trial) => (isJoint[trial] ? discredited(result) : result)),
  }));
}

/** Says which trials went wrong in another way than by scattered misses. */
export function faultsOf(rows: SampledRow[], cheaperModel = ''): string[] {
  const faults = byTrial(rows).flatMap((results) => {
    const [{ isCheaper, isJoint }] = results as [TrialResult];
    const failures = results.flatMap(({ failure }) => failure ?? []);
    const subject = isCheaper ? `The calls to ${cheaperModel}` : 'Packs';
    if (isJoint) return `${subject} went wrong for many of their rows at once`;
    return failures.length > results.length / 2 ? `${subject} mostly failed: ${failures[0]}` : [];
  });
  return [...new Set(faults)];
}

function byTrial(rows: SampledRow[]): TrialResult[][] {
  return (rows[0]?.trials ?? []).map((_, trial) => rows.map((row) => row.trials[trial] as TrialResult));
}

function hasJointMisses(results: TrialResult[]): boolean {
  const packs = new Map<string, { rows: number; misses: number }>();
  // A row that was drawn for several of its duplicates is in its pack once.
  const distinct = new Set(results);
  let total = 0;
  for (const { pack, miss = 0 } of distinct) {
    if (pack === undefined) continue;
    const { rows = 0, misses = 0 } = packs.get(pack) ?? {};
    packs.set(pack, { rows: rows + 1, misses: misses + miss });
    total += miss;
  }
  const rate = total / distinct.size;
  return [...packs.values()].some(
    ({ rows, misses }) => misses > MANY * rows && chanceOfAtLeast(misses, rows, rate) * packs.size < FALSE_ALARM,
  );
}

import type { SampledRow, Trial, TrialResult, Way } from '../../storage/records/savings';

/** What asking some sampled rows in one way would have given. */
export interface WayResult {
  readonly way: Way;
  /** How many would not have got their plain answer. */
  readonly misses: number;
  /** As a share of asking them plainly. */
  readonly cost: number;
}

/** What a sample shows of one trial for each model, or for one of them. */
export interface Evidence {
  readonly rows: number;
  /** From the most careful to the cheapest, in an order that is fixed in advance. */
  readonly ways: WayResult[];
  /** Of the trials, as a share of asking the rows plainly. */
  readonly trialCost: number;
}

/** From 0.9999999 down to 0, in even steps of the odds, as models give most of their answers nearly 1. */
const THRESHOLDS = [...Array.from({ length: 200 }, (_, step) => 1 / (1 + Math.exp(step / 10 - 16))), 0];
const NO_TRIAL = { miss: undefined, confidence: 0, cost: 0 };

/** Uses the rows that say something about all of the trials. */
export function evidenceFor(trials: Trial[], sampled: SampledRow[]): Evidence {
  const [cheaper, packed] = [true, undefined].map((isCheaper) => trials.find((trial) => trial.isCheaper === isCheaper));
  const size = packed?.size ?? 1;
  const total = { plain: 0, cheaper: 0, packed: 0, misses: 0, cost: 0, rows: 0 };
  /** What each of the cheaper model's answers changes, if it is kept. */
  const changes: { confidence: number; misses: number; cost: number }[] = [];
  for (const row of sampled) {
    const [first, second] = [cheaper, packed].map((trial) => (trial ? resultFor(trial, row) : NO_TRIAL));
    if (!first || !second) continue;
    const [misses, cost] = [second.miss ?? 0, second.cost + (second.miss === undefined ? row.cost : 0)];
    total.rows++;
    total.plain += row.cost;
    total.cheaper += first.cost;
    total.packed += second.cost;
    total.misses += misses;
    total.cost += cost;
    if (first.miss !== undefined)
      changes.push({ confidence: first.confidence ?? 0, misses: first.miss - misses, cost: -cost });
  }

  let { misses, cost } = total;
  const ways: WayResult[] = packed ? [{ way: { size }, misses, cost: cost / total.plain }] : [];
  changes.sort((a, b) => a.confidence - b.confidence);
  for (const minConfidence of cheaper ? THRESHOLDS : []) {
    for (let kept = changes.at(-1); kept && kept.confidence >= minConfidence; kept = changes.at(-1)) {
      changes.pop();
      misses += kept.misses;
      cost += kept.cost;
    }
    const way = { size, cheaper: { size: cheaper?.size ?? 1, minConfidence } };
    ways.push({ way, misses, cost: (cost + total.cheaper) / total.plain });
  }
  return { rows: total.rows, ways, trialCost: (total.cheaper + total.packed) / total.plain };
}

/** The row's result in a trial. For a size between two that it was tried at, it is a guess that lies between theirs. */
function resultFor({ size, isCheaper }: Trial, row: SampledRow): TrialResult | undefined {
  const tried = row.trials.filter((trial) => trial.isCheaper === isCheaper);
  const plain = isCheaper ? undefined : { size: 1, miss: 0, confidence: 0, cost: row.cost };
  const [low, high] = [
    tried.findLast((trial) => trial.size <= size) ?? plain,
    tried.find((trial) => trial.size >= size),
  ];
  if (!low || !high || low === high) return low && high;
  // Harm grows with the number of other rows, and the cost of what they share falls with it.
  const harm = (size - low.size) / (high.size - low.size);
  const gain = (harm * high.size) / size;
  const miss = low.miss === undefined || high.miss === undefined ? undefined : low.miss + harm * (high.miss - low.miss);
  return { ...low, size, miss, cost: low.cost + gain * (high.cost - low.cost) };
}

import type { Trial, Way } from '../../storage/records/savings';

/** How a sampled row fared in one trial. */
export interface TrialResult {
  /** Undefined where it got no answer, so that a run would go on to the next model or ask it plainly. */
  readonly agrees?: boolean;
  readonly confidence: number;
  readonly cost: number;
}

export interface SampledRow {
  /** Of asking it plainly. */
  readonly cost: number;
  /** By `trialName`. */
  readonly trials: Record<string, TrialResult>;
}

/** What asking some sampled rows in one way would have given. */
export interface WayResult {
  readonly way: Way;
  /** How many would not have got their plain answer. */
  readonly misses: number;
  /** As a share of asking them plainly. */
  readonly cost: number;
}

/** From 0.9999999 down to 0, in even steps of the odds, as models give most of their answers nearly 1. */
const THRESHOLDS = [...Array.from({ length: 200 }, (_, step) => 1 / (1 + Math.exp(step / 10 - 16))), 0];

export function trialName({ size, isCheaper }: Trial): string {
  return `${isCheaper ? 'cheaper' : 'packed'} ${size}`;
}

/** Every choice of at most one trial for each model. */
export function combinationsOf(trials: Trial[]): Trial[][] {
  const choices = (isCheaper?: true): Trial[][] => [
    [],
    ...trials.filter((trial) => trial.isCheaper === isCheaper).map((trial) => [trial]),
  ];
  return choices(true)
    .flatMap((cheaper) => choices().map((own) => [...cheaper, ...own]))
    .slice(1);
}

/** The ways that one combination of trials shows, from the most careful to the cheapest. Their order is fixed in advance. */
export function resultsOf(trials: Trial[], rows: SampledRow[]): WayResult[] {
  const [cheaper, packed] = [true, undefined].map((isCheaper) => trials.find((trial) => trial.isCheaper === isCheaper));
  const size = packed?.size ?? 1;
  const ways: Way[] = [
    { size },
    ...(cheaper ? THRESHOLDS.map((minConfidence) => ({ size, cheaper: { size: cheaper.size, minConfidence } })) : []),
  ];
  const [cheaperName = '', packedName = ''] = [cheaper && trialName(cheaper), packed && trialName(packed)];
  const plainCost = rows.reduce((sum, row) => sum + row.cost, 0);
  return ways.map((way) => {
    let [misses, cost] = [0, 0];
    for (const row of rows) {
      const first = way.cheaper && row.trials[cheaperName];
      const isKept = first?.agrees !== undefined && first.confidence >= (way.cheaper?.minConfidence ?? 0);
      const second = isKept ? undefined : row.trials[packedName];
      const agrees = isKept ? first.agrees : second?.agrees;
      if (agrees === false) misses++;
      cost += (first?.cost ?? 0) + (second?.cost ?? 0) + (agrees === undefined ? row.cost : 0);
    }
    return { way, misses, cost: cost / plainCost };
  });
}

/** What a trial cost, as a share of asking its rows plainly. */
export function costOfTrial(trial: Trial, rows: SampledRow[]): number {
  const sum = (costOf: (row: SampledRow) => number): number => rows.reduce((total, row) => total + costOf(row), 0);
  return sum((row) => row.trials[trialName(trial)]?.cost ?? 0) / sum((row) => row.cost);
}

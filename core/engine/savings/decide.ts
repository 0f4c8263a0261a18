// The first sample only picks what to test. The promise rests on the later ones, whose rows played no part in that.

import { chanceOfAtMost, mostAmong, normalCdf, SIGNIFICANCE } from '../../gates/statistics';
import { percent } from '../../results/percent';
import type { Decision, EndedSample, Sample, Trial } from '../../storage/records/savings';
import type { Candidate } from './trials';
import { type Evidence, evidenceFor } from './ways';

/** How many samples may test a way. They share the 5% chance of a wrong claim. */
const TESTS = 2;
/** Trials add at most about this share to the plain bill. */
export const MAX_TRIAL_SHARE = 0.045;
/** A way that saves less is not worth a changed answer. */
const MIN_SAVING = 0.1;
/** About this part of a way's saving is still had from a more careful one, if its test fails and another may follow. */
const SECOND_CHANCE = 0.75;
/** A call to the cheaper model also takes quota and time. That counts as this share of a plain call's cost. */
const WEIGHT_OF_A_CALL = 0.06;
/** Fewer rows than may hold this many misses cannot repay a sample. */
const MIN_MISSES = 50;
/** All of these sizes divide a sample, so that its packs are as full as the run's. */
const PACK_SIZES = [1, 2, 4, 8, 16, 32];
const STEP = 32;
const TEST_SIZES = [2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 48, 64, 96, 128].map((steps) => steps * STEP);
/** A test has this many packs at least, so that it is likely to meet one that goes wrong as a whole. */
const MIN_PACKS = 32;
const MAX_FIRST_SAMPLE = 32 * STEP;

export const MAX_SAMPLED = MAX_FIRST_SAMPLE + TESTS * Math.max(...TEST_SIZES);

export interface Promised {
  /** The share of rows that must get their plain answer. */
  readonly agreement: number;
  readonly population: number;
  /** How many of the rows would be paid for, as duplicates are not. */
  readonly requests: number;
}

type Verdict = Pick<Decision, 'way' | 'reason' | 'agreement' | 'bound'>;

export function fewestRows(agreement: number): number {
  return Math.round(MIN_MISSES / (1 - agreement));
}

/** Its trials take at most half of what trials may cost. Undefined if that leaves too few rows. */
export function firstSample(requests: number, candidates: Candidate[]): Sample | undefined {
  const affordable = (requests * MAX_TRIAL_SHARE) / 2 / sum(candidates, ({ cost }) => cost);
  const rows = STEP * Math.floor(Math.min(MAX_FIRST_SAMPLE, 2 * Math.sqrt(requests), affordable) / STEP);
  return rows > 0 ? { rows, trials: candidates.map(({ trial }) => trial) } : undefined;
}

/** What follows the samples so far: a verdict, or another sample. */
export function decide(promised: Promised, samples: EndedSample[]): Verdict | Sample {
  const certified = samples.length > 1 ? certify(promised, samples) : undefined;
  const next = certified ?? (samples.length <= TESTS ? nextTest(promised, samples) : undefined);
  return next ?? { reason: whyNot(promised, samples) };
}

/** Tests the ways in their fixed order and stops at the first that fails, which needs no correction for their number. */
function certify(promised: Promised, samples: EndedSample[]): Verdict | undefined {
  const { trials, results } = samples.at(-1) as EndedSample;
  const among = promised.population - rowsIn(samples.slice(0, -1));
  const { rows, ways } = evidenceFor(trials, results);
  const allowed = mostMisses(promised, among, rows);
  const failing = ways.findIndex(({ misses }) => misses > allowed);
  const [best] = ways.slice(0, failing < 0 ? undefined : failing).sort((a, b) => a.cost - b.cost);
  if (!best || !(best.cost <= 1 - MIN_SAVING)) return undefined;
  // The sample's own rows keep their plain answers.
  const missesBeyond = mostAmong(among, best.misses, rows, SIGNIFICANCE / TESTS) - best.misses;
  return { way: best.way, agreement: 1 - best.misses / rows, bound: 1 - missesBeyond / promised.population };
}

/** The most misses that a sample may show and still certify a way; -1 if it is too small to certify any. */
function mostMisses({ agreement, population }: Promised, among: number, rows: number): number {
  const tooMany = Math.floor((1 - agreement) * population + 1e-9) + 1;
  const rulesOut = (misses: number): boolean =>
    chanceOfAtMost(misses, rows, Math.min(among, tooMany + misses), among) <= SIGNIFICANCE / TESTS;
  let misses = -1;
  while (misses < rows && rulesOut(misses + 1)) misses++;
  return misses;
}

/** The trials and the size that promise the lowest bill. An error here costs money, and never weakens the promise. */
function nextTest(promised: Promised, samples: EndedSample[]): Sample | undefined {
  const left = promised.requests - rowsIn(samples);
  const seen = samples.flatMap(({ results }) => results);
  const spent = sum(seen, ({ trials }) => sum(trials, ({ cost }) => cost)) / sum(seen, ({ cost }) => cost);
  const affordable = promised.requests * MAX_TRIAL_SHARE - spent * seen.length;
  const sizes = TEST_SIZES.filter((rows) => rows < left / 2)
    .map((rows) => ({ rows, allowed: mostMisses(promised, promised.population - rowsIn(samples), rows) }))
    .filter(({ allowed }) => allowed >= 0);

  let best: Sample | undefined;
  let lowest = left * (1 - MIN_SAVING);
  // Where packs go wrong as a whole, larger ones may only have been lucky.
  const joint = samples.flatMap(({ results: [row] }) => row?.trials.filter(({ isJoint }) => isJoint) ?? []);
  const isRuledOut = ({ size, isCheaper }: Trial): boolean =>
    joint.some((each) => each.isCheaper === isCheaper && each.size <= size);
  for (const trials of combinations().filter((each) => !each.some(isRuledOut))) {
    const evidence = evidenceFor(trials, seen);
    const calls = sum(trials, ({ size, isCheaper }) => (isCheaper ? WEIGHT_OF_A_CALL / size : 0));
    const fewest = MIN_PACKS * Math.max(...trials.map(({ size }) => size));
    for (const { rows, allowed } of sizes.filter(
      ({ rows }) => rows >= fewest && rows * evidence.trialCost <= affordable,
    )) {
      const cost = expectedCost(evidence, rows, allowed, samples.length < TESTS);
      const bill = rows * (1 + evidence.trialCost) + (left - rows) * (cost + calls);
      if (!(bill < lowest)) continue;
      const likely = evidence.ways.findLast(({ misses }) => misses / evidence.rows <= allowed / rows);
      const unsureBelow = trials.length > 1 ? (likely?.way.cheaper?.minConfidence ?? 1) : undefined;
      [best, lowest] = [{ rows, trials, unsureBelow }, bill];
    }
  }
  return best;
}

/** The mean cost of the way at which a test would end. */
function expectedCost({ rows: seen, ways }: Evidence, rows: number, allowed: number, mayRetry: boolean): number {
  let [expected, cheapest, chance] = [1, 1, 1];
  for (const { misses, cost } of ways) {
    if (!(cost < cheapest)) continue;
    const rate = (misses + 0.5) / (seen + 1);
    const deviation = Math.sqrt(rate * (1 - rate) * (1 / rows + 1 / seen));
    chance = Math.min(chance, normalCdf(((allowed + 0.5) / rows - rate) / deviation));
    if (mayRetry && cheapest === 1 && chance > 0.5) expected -= (1 - chance) * SECOND_CHANCE * (1 - cost);
    expected -= chance * (cheapest - cost);
    cheapest = cost;
  }
  return expected;
}

function whyNot({ agreement }: Promised, samples: EndedSample[]): string {
  const { trials, results } = samples.at(-1) as EndedSample;
  if (results.every(({ cost }) => cost === 0)) return 'no plain call of the sample reported a cost';
  const tried = (trial: Trial): boolean =>
    trials.some(({ size, isCheaper }) => size === trial.size && isCheaper === trial.isCheaper);
  const saving = combinations()
    .filter((each) => each.every(tried))
    .flatMap((each) => evidenceFor(each, results).ways)
    .filter(({ cost }) => cost <= 1 - MIN_SAVING);
  if (saving.length === 0) return `no way that was tried cost ${percent(MIN_SAVING, 1)} less than asking plainly`;
  const agreed = results.length - Math.min(...saving.map(({ misses }) => misses));
  return `the best cheap way agreed on ${agreed} of ${results.length} sampled rows, and no sample that would pay can prove ${percent(agreement, 1)}`;
}

/** Every choice of at most one size for each model. */
function combinations(): Trial[][] {
  const cheaper = PACK_SIZES.map((size) => [{ size, isCheaper: true as const }]);
  const packed = PACK_SIZES.map((size) => (size > 1 ? [{ size }] : []));
  return [[], ...cheaper].flatMap((first) => packed.map((second) => [...first, ...second])).slice(1);
}

export function rowsIn(samples: Sample[]): number {
  return sum(samples, ({ rows }) => rows);
}

function sum<Item>(items: Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

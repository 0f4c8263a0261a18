// The first sample only picks what to try. The promise rests on the later ones, whose rows played no part in that.

import { chanceOfAtMost, mostAmong, normalCdf, SIGNIFICANCE } from '../../gates/statistics';
import { percent } from '../../results/percent';
import type { Decision, Sample, Trial } from '../../storage/records/savings';
import type { Candidate } from './trials';
import { combinationsOf, costOfTrial, resultsOf, type SampledRow, trialName, type WayResult } from './ways';

/** How many samples may test a way. They share the 5% chance of a wrong claim. */
const TESTS = 2;
/** Trials add at most this share to the plain bill, and the first sample's at most half of it. */
export const MAX_TRIAL_SHARE = 0.045;
/** A way that saves less is not worth a changed answer. */
const MIN_SAVING = 0.1;
/** Samples fill whole packs, so that their packs are as large as the run's. */
const STEP = 32;
const MAX_SAMPLE = 128 * STEP;
const MAX_FIRST_SAMPLE = 32 * STEP;
/** Fewer rows than may hold this many misses cannot repay a sample. */
const MIN_MISSES = 50;

export const MAX_SAMPLED = MAX_FIRST_SAMPLE + TESTS * MAX_SAMPLE;

export interface Promised {
  /** The share of rows that must get their plain answer. */
  readonly agreement: number;
  readonly population: number;
  /** How many of the rows would be paid for, as duplicates are not. */
  readonly requests: number;
}

export interface EndedSample extends Sample {
  readonly results: SampledRow[];
}

export type Verdict = Omit<Decision, 'sampled' | 'plainUsd'>;

export function fewestRows(agreement: number): number {
  return Math.round(MIN_MISSES / (1 - agreement));
}

/** `costs` are guesses, as shares of a plain call. The dearest trials are left out until the rest can be afforded. */
export function firstSample({ requests }: Promised, candidates: Candidate[]): Sample {
  const rows = Math.min(MAX_FIRST_SAMPLE, STEP * Math.ceil(requests / 100 / STEP));
  let spent = 0;
  const affordable = candidates
    .toSorted((a, b) => a.cost - b.cost)
    .filter(({ cost }, index) => {
      spent += cost * rows;
      return index === 0 || spent <= (requests * MAX_TRIAL_SHARE) / 2;
    });
  return { rows, trials: affordable.map(({ trial }) => trial) };
}

/** What follows the samples so far: a verdict, or another sample. */
export function decide(promised: Promised, samples: EndedSample[]): Verdict | Sample {
  const certified = samples.length > 1 ? certify(promised, samples) : undefined;
  const next = certified ?? (samples.length <= TESTS ? nextSample(promised, samples) : undefined);
  return next ?? { reason: whyNot(promised, samples) };
}

/** Tests the ways in their fixed order and stops at the first that fails, which needs no correction for their number. */
function certify(promised: Promised, samples: EndedSample[]): Verdict | undefined {
  const { trials, results } = samples.at(-1) as EndedSample;
  const left = promised.population - rowsIn(samples.slice(0, -1));
  const allowed = mostMisses(promised, left, results.length);
  const ways = resultsOf(trials, results);
  const failing = ways.findIndex(({ misses }) => misses > allowed);
  const [best] = ways.slice(0, failing < 0 ? undefined : failing).sort((a, b) => a.cost - b.cost);
  if (!best || !(best.cost <= 1 - MIN_SAVING)) return undefined;
  const bound = 1 - missesBeyond(best.misses, results.length, left) / promised.population;
  return { way: best.way, agreement: 1 - best.misses / results.length, bound };
}

/** The most misses that the rows outside a sample can have. Its own rows keep their plain answers. */
function missesBeyond(misses: number, sampled: number, among: number): number {
  return mostAmong(among, misses, sampled, SIGNIFICANCE / TESTS) - misses;
}

/** The most misses that a sample may show and still certify a way; -1 if it is too small to certify any. */
function mostMisses({ agreement, population }: Promised, among: number, sampled: number): number {
  const tooMany = Math.floor((1 - agreement) * population + 1e-9) + 1;
  let misses = -1;
  while (
    misses < sampled &&
    chanceOfAtMost(misses + 1, sampled, Math.min(among, tooMany + misses + 1), among) <= SIGNIFICANCE / TESTS
  )
    misses++;
  return misses;
}

/** The trials and the size that promise the lowest bill, judging by the samples so far. */
function nextSample(promised: Promised, samples: EndedSample[]): Sample | undefined {
  const left = promised.requests - rowsIn(samples);
  const trialCost = (trials: Trial[], rows: SampledRow[]): number =>
    trials.reduce((sum, trial) => sum + costOfTrial(trial, rows), 0);
  const affordable = samples.reduce(
    (rest, { rows, trials, results }) => rest - rows * trialCost(trials, results),
    promised.requests * MAX_TRIAL_SHARE,
  );
  const sizes = [2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 48, 64, 96, 128]
    .map((steps) => steps * STEP)
    .filter((rows) => rows < left / 2)
    .map((rows) => ({ rows, allowed: mostMisses(promised, promised.population - rowsIn(samples), rows) }));

  let best: Sample | undefined;
  let lowest = left * (1 - MIN_SAVING);
  for (const trials of combinationsOf(samples[0]?.trials ?? [])) {
    const seen = rowsWith(trials, samples);
    const [ways, perRow] = [resultsOf(trials, seen), trialCost(trials, seen)];
    for (const { rows, allowed } of sizes) {
      const bill = rows * (1 + perRow) + (left - rows) * expectedCost(ways, seen.length, rows, allowed);
      if (allowed < 0 || rows * perRow > affordable || !(bill < lowest)) continue;
      [best, lowest] = [{ rows, trials }, bill];
    }
  }
  return best;
}

/** The mean cost of the way that a test would end at. An error here costs money, and never weakens the promise. */
function expectedCost(ways: WayResult[], seen: number, rows: number, allowed: number): number {
  let [expected, cheapest, chance] = [1, 1, 1];
  for (const { misses, cost } of ways) {
    const rate = (misses + 1) / (seen + 2);
    const deviation = Math.sqrt(rate * (1 - rate) * (1 / rows + 1 / seen));
    if (cost >= 1 && misses === 0) continue;
    chance = Math.min(chance, normalCdf(((allowed + 0.5) / rows - rate) / deviation));
    expected -= chance * Math.max(0, cheapest - cost);
    cheapest = Math.min(cheapest, cost);
  }
  return expected;
}

function whyNot({ agreement }: Promised, samples: EndedSample[]): string {
  const { trials, results } = samples.at(-1) as EndedSample;
  if (results.every(({ cost }) => cost === 0)) return 'no plain call of the sample reported a cost';
  const saving = combinationsOf(trials)
    .flatMap((each) => resultsOf(each, results))
    .filter(({ cost }) => cost <= 1 - MIN_SAVING);
  if (saving.length === 0) return `no way that was tried cost ${percent(MIN_SAVING, 1)} less than asking plainly`;
  const agreed = results.length - Math.min(...saving.map(({ misses }) => misses));
  return `the best cheaper way agreed on ${agreed} of ${results.length} sampled rows, and no affordable sample would prove ${percent(agreement, 1)} from that`;
}

function rowsIn(samples: Sample[]): number {
  return samples.reduce((sum, { rows }) => sum + rows, 0);
}

function rowsWith(trials: Trial[], samples: EndedSample[]): SampledRow[] {
  const names = trials.map(trialName);
  return samples.flatMap(({ results }) => results.filter((row) => names.every((name) => name in row.trials)));
}

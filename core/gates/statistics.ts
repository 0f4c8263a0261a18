/// <reference path="./jstat.d.ts" />
import { jStat } from 'jstat';

/** The chance of a wrong claim that is accepted. */
export const SIGNIFICANCE = 0.05;

/** Clopper and Pearson's exact 95% interval for a share. */
export function intervalOf(successes: number, trials: number): [low: number, high: number] {
  const failures = trials - successes;
  return [
    successes === 0 ? 0 : jStat.beta.inv(SIGNIFICANCE / 2, successes, failures + 1),
    failures === 0 ? 1 : jStat.beta.inv(1 - SIGNIFICANCE / 2, successes + 1, failures),
  ];
}

/**
 * The most items of a kind that a population can hold, given how many a random sample of it held, with at most this
 * chance of being wrong. It is exact, from the hypergeometric distribution.
 */
export function mostAmong(population: number, found: number, sampled: number, chance: number): number {
  let [low, high] = [found, population - (sampled - found)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (chanceOfAtMost(found, sampled, middle, population) > chance) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The chance that a random sample holds no more than `found` items of a kind, of which the population has `ofTheKind`. */
export function chanceOfAtMost(found: number, sampled: number, ofTheKind: number, population: number): number {
  return jStat.hypgeom.cdf(found, population, ofTheKind, sampled);
}

/** The chance of this many successes or more, in independent trials at that rate. */
export function chanceOfAtLeast(successes: number, trials: number, rate: number): number {
  return 1 - jStat.binomial.cdf(successes - 1, trials, rate);
}

export function normalCdf(z: number): number {
  return jStat.normal.cdf(z, 0, 1);
}

/** McNemar's exact test: the chance that the pairs which differ split this unevenly, if neither side is better. */
export function pairedPValue(gained: number, lost: number): number {
  return Math.min(1, 2 * jStat.binomial.cdf(Math.min(gained, lost), gained + lost, 0.5));
}

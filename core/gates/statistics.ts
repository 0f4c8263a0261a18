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

/** McNemar's exact test: the chance that the pairs which differ split this unevenly, if neither side is better. */
export function pairedPValue(gained: number, lost: number): number {
  return Math.min(1, 2 * jStat.binomial.cdf(Math.min(gained, lost), gained + lost, 0.5));
}

// The decisions alone, on simulated rows.

import { decide, firstSample } from '../../core/engine/savings/decide';
import { withoutJointMisses } from '../../core/engine/savings/faults';
import { evidenceFor } from '../../core/engine/savings/ways';
import { mostAmong } from '../../core/gates/statistics';
import { seededRandom } from '../support/random';

const ROWS = 4000;
const PROMISED = { agreement: 0.95, population: ROWS, requests: ROWS };
const PACKED = { size: 2 };
const CHEAPER = { size: 1, isCheaper: true as const };

/** Draws samples until there is a verdict. Returns the share of all rows that then has its plain answer, and the bill. */
function simulate(seed, trial, resultOf) {
  const random = seededRandom(Math.imul(seed, 2654435761));
  const rows = Array.from({ length: ROWS }, () => ({ cost: 1, trials: [{ ...trial, ...resultOf(random) }] }));
  const samples: any[] = [];
  let next: any = firstSample(ROWS, [{ trial, cost: 0.1 }]);
  let bill = 0;
  for (; next.trials; next = decide(PROMISED, samples)) {
    samples.push({ ...next, results: rows.splice(0, next.rows) });
    bill += next.rows * 1.1;
  }
  const isChosen = ({ way }) => way.cheaper?.minConfidence === next.way.cheaper?.minConfidence;
  const { misses = 0, cost = 1 } = (next.way && evidenceFor([trial], rows).ways.find(isChosen)) ?? {};
  return { ...next, achieved: 1 - misses / ROWS, bill: (bill + cost * rows.length) / ROWS };
}

const seeds = (count) => Array.from({ length: count }, (_, seed) => seed + 1);
const missing = (rate) => (random) => ({ miss: Number(random() < rate), confidence: 0, cost: 0.1 });

test.each([0.055])('a way that misses %d of the rows falls short in at most 5% of 200 runs', (rate) => {
  const runs = seeds(200).map((seed) => simulate(seed, PACKED, missing(rate)));
  expect(runs.filter(({ achieved }) => achieved < 0.95).length).toBeLessThanOrEqual(10);
  expect(Math.max(...runs.map(({ bill }) => bill))).toBeLessThan(1.05);
});

test('so does the best of many thresholds, some of which lie just under the target', () => {
  const calibrated = (random) => {
    const confidence = random() ** 0.2;
    return { miss: Number(random() >= confidence), confidence, cost: 0.1 };
  };
  const runs = seeds(200).map((seed) => simulate(seed, CHEAPER, calibrated));
  expect(runs.filter(({ achieved }) => achieved < 0.95).length).toBeLessThanOrEqual(10);
  expect(runs.filter(({ achieved, bound = 1 }) => achieved < bound).length).toBeLessThanOrEqual(10);
  expect(runs.filter(({ way }) => way).length).toBeGreaterThan(150);
});

test.each([0.06])('packs of which %d go wrong as a whole fall short in at most 5% of 100 runs', (rate) => {
  const isShort = (seed) => {
    const random = seededRandom(Math.imul(seed, 2654435761));
    const ask = ({ rows, trials }) => {
      const isBad = trials.map(() => Array.from({ length: rows }, () => random() < rate));
      const resultOf = (row, { size }, trial) => {
        const pack = Math.floor(row / size);
        return { size, pack: String(pack), miss: Number(isBad[trial][pack]), cost: 0.14 + 1 / size };
      };
      const results = Array.from({ length: rows }, (_, row) => ({
        cost: 1,
        trials: trials.map((each, trial) => resultOf(row, each, trial)),
      }));
      return { rows, trials, results: withoutJointMisses(results) };
    };
    const samples: any[] = [];
    let next: any = firstSample(
      13_000,
      [8, 32].map((size) => ({ trial: { size }, cost: 0.2 })),
    );
    for (; next.trials; next = decide({ agreement: 0.95, population: 13_000, requests: 13_000 }, samples))
      samples.push(ask(next));
    return next.way !== undefined;
  };
  expect(seeds(100).filter(isShort).length).toBeLessThanOrEqual(5);
});

test('a way that is clearly good is taken, and one that is clearly bad is given up after the first sample', () => {
  for (const seed of seeds(20)) {
    expect(simulate(seed, PACKED, missing(0.002)).way).toEqual(PACKED);
    expect(simulate(seed, PACKED, missing(0.4))).toMatchObject({
      reason: expect.stringMatching(/agreed on \d+ of 96 sampled rows/),
    });
  }
});

test('the bound is that of the hypergeometric distribution', () => {
  // With 3 of 10 marked, five draws hold none in 21 of 252 cases, and with 4 of 10 in 6.
  expect([0.09, 0.08, 0.02].map((chance) => mostAmong(10, 0, 5, chance))).toEqual([2, 3, 4]);
  // In a large population it is Clopper and Pearson's: 1 - 0.025^(1/100).
  expect(mostAmong(1e7, 0, 100, 0.025) / 1e7).toBeCloseTo(0.036217, 5);
});

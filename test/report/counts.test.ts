import fc from 'fast-check';
import { countFields } from '../../core/results/field-counts';
import { classScores } from '../../core/results/report/classes';
import { fieldSpreads } from '../../core/results/report/fields';
import { countLabels, newClassCounts } from '../../core/results/scores';

const afterPause = (value) => JSON.parse(JSON.stringify(value));

test('a histogram is exact for any number of values, in bounded space and across a pause', () => {
  const measures = fc.record({
    rows: fc.integer({ min: 20, max: 9000 }),
    digits: fc.integer({ min: -3, max: 6 }),
    start: fc.integer({ min: -9000, max: 9000 }),
  });
  const isExact = ({ rows, digits, start }) => {
    const numbers = Array.from({ length: rows }, (_, row) => Number(`${start + row * 3}e${-digits}`));
    let fields = [];
    for (const [row, score] of numbers.entries()) {
      countFields(fields, { score });
      if (row === rows >> 1) fields = afterPause(fields);
    }
    const { bins } = fieldSpreads(fields)[0].measure as any;
    expect(bins.map(({ count }) => count)).toEqual(
      bins.map(({ value, below }) => numbers.filter((each) => each >= value && each < below).length),
    );
    expect(bins.reduce((sum, { count }) => sum + count, 0)).toBe(rows);
    expect(JSON.stringify(fields).length).toBeLessThan(40_000);
  };
  fc.assert(fc.property(measures, isExact), { seed: 14, numRuns: 30 });
});

test('endless keys and texts take bounded space, and any text is a value', () => {
  const fields = [];
  for (let row = 0; row < 20_000; row++)
    countFields(fields, { kind: '__proto__', text: `text ${row}`, [`key${row}`]: 1 });
  expect(JSON.stringify(fields).length).toBeLessThan(30_000);
  expect(fieldSpreads(afterPause(fields))).toMatchObject([
    { name: 'kind', values: [{ value: '__proto__', count: 20_000 }] },
  ]);
});

test('with too many labels to count, recall stays exact and precision is left out', () => {
  const counts = newClassCounts();
  for (let row = 0; row < 24_000; row++) countLabels(counts, ['spam', row % 2 ? 'spam' : `essay ${row}`]);
  expect(classScores(counts)).toMatchObject({
    isPartial: true,
    classes: [{ label: 'spam', expected: 24_000, correct: 12_000, got: undefined }],
  });
});

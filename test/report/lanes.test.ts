import { mergeLatencies, mergeTimelines } from '../../core/results/report/lanes';
import { newTally } from '../../core/storage/records/tally';

const DAY = 86_400;

/** A lane from its count of answers by second. */
function lane(answers: Record<number, number>, { attempt = 1, latencies = {} } = {}): any {
  const timeline = Object.entries(answers).map(([second, answered]) => ({
    ...newTally(),
    at: 1_800_000_000_000 + Number(second) * 1000,
    answered,
  }));
  return { attempt, tally: { ...newTally(), timeline, latencies } };
}

test('lanes that overlap add up, whenever each took its samples', () => {
  const { seconds, answered } = mergeTimelines([lane({ 1: 0, 2: 1, 3: 3 }), lane({ 0: 0, 4: 40 })]);
  expect([seconds, answered]).toEqual([4, [0, 10, 21, 33, 43]]);
});

test('a later round goes on from the totals of the one before', () => {
  const { answered, resumes } = mergeTimelines([lane({ 0: 0, 2: 20 }), lane({ 2: 0, 4: 2 })]);
  expect([answered, resumes]).toEqual([[0, 10, 20, 21, 22], []]);
});

test('the wait before a resume is cut out and marked', () => {
  const merged = mergeTimelines([lane({ 0: 0, 2: 20 }), lane({ [DAY]: 0, [DAY + 2]: 2 }, { attempt: 2 })]);
  expect(merged).toMatchObject({ seconds: 4, resumes: [2], answered: [0, 10, 20, 21, 22] });
});

test('a run of days has a short timeline that ends at its total', () => {
  const { answered } = mergeTimelines([lane({ 0: 0, [3 * DAY]: 10_000_000 })]);
  expect([answered.length, answered.at(-1)]).toEqual([121, 10_000_000]);
});

test('latencies add up across lanes, with the empty steps between them', () => {
  const bins = mergeLatencies([lane({}, { latencies: { 32: 1, 36: 2 } }), lane({}, { latencies: { 36: 5 } })]);
  expect(bins.map(({ count }) => count)).toEqual([1, 0, 0, 0, 7]);
  expect([bins[0].value, bins[4].value]).toEqual([256, 512]);
});

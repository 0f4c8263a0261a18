import { cancelTimeOf, waitFor } from '../../core/engine/batches/timing';

const MINUTE = 60_000;

test.each([
  [0, 1000, 1],
  [40, 1000, 2],
  [600, 1000, 5],
  [600, 3, 3],
  [600, 0.5, 1],
  [600, -5, 1],
])('%d minutes into a run and %d before cancelling, a real service is left alone for %d', (age, left, minutes) => {
  const now = Date.now();
  const { waitMs } = waitFor(new URL('https://llm.example.com'), now - age * MINUTE, now + left * MINUTE);
  expect(waitMs / MINUTE).toBeCloseTo(minutes, 1);
});

test.each([
  [480, 360],
  [30, 15],
])('a deadline of %d minutes cancels after %d', (deadline, minutes) => {
  expect(cancelTimeOf({ deadlineSeconds: deadline * 60 }, 0)).toBe(minutes * MINUTE);
});

import profiles from '../../bench/profiles.json';
import { Pacer } from '../../core/providers/pacing/pacer';
import { simulate } from './simulation';

const { requests, tokens, slots, queue } = profiles;
const noHeaders = profiles['no-headers'];
const SIZE = { promptCharacters: 400, outputCap: 100 };

/** One run's share swings with its slowest reply, so shares are means over seeds. */
function meanOf(profile, options?, seeds = [11, 222, 3333]) {
  const runs = seeds.map((seed) => simulate({ ...profile, seed }, options));
  return { ofLimit: mean(runs.map((run) => run.ofLimit)), refused: mean(runs.map((run) => run.refused)) };
}

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
const MANY_SEEDS = Array.from({ length: 8 }, (_, index) => 104_729 * (index + 1));

const between = (times, from, to) => times.filter((at) => at >= from && at < to).length;

describe('with no settings', () => {
  test.each([
    ['requests', 0.95, 0.05],
    ['tokens', 0.95, 0.05],
    ['minute-bucket', 0.95, 0.05],
    ['small-quota', 0.95, 0.1],
    ['large-quota', 0.95, 0.05],
    ['shared-key', 0.9, 0.1],
    ['slow-replies', 0.95, 0.05],
    ['no-headers', 0.95, 0.1],
    ['slots', 0.95, 0.1],
    ['queue', 0.95, 0],
    ['faults', 0.95, 0.05],
  ])('the %s profile is filled to %d with at most %d refused', (name, share, mostRefused) => {
    const { ofLimit, refused } = meanOf(profiles[name]);
    expect(ofLimit).toBeGreaterThanOrEqual(share);
    expect(refused).toBeLessThanOrEqual(mostRefused);
  });

  test.each([
    ['charges the larger of prompt and cap', { ...tokens, charge: 'max' }],
    ['counts a token for each character', { ...tokens, charactersPerToken: 1, rows: 1000 }],
    ['allows a burst of ten seconds', { ...requests, burstSeconds: 10 }],
    ['charges refusals in full', { ...requests, refusalCost: 1 }],
    ['allows one call a second', { rpm: 60, rows: 100 }],
    ['meters a project', { ...tokens, tpm: 2e6, projectTpm: 600_000 }],
    ['meters input and output apart', { headers: 'anthropic', inputTpm: 300_000, outputTpm: 400_000, rows: 2000 }],
    ['gets calls with no output cap', { ...tokens, cap: null, rows: 4000 }],
    ['sends -1 in its headers', { ...noHeaders, headers: 'unknown' }],
    ['says its limit but not what remains', { ...requests, headers: 'limit-only' }],
    ['leaves its token limit out of its headers', { ...tokens, unadvertised: 'tokens' }],
    ['meters tokens with no headers', { ...tokens, headers: 'none' }],
    ['has fewer slots than its headers suggest', { ...slots, headers: 'openai', rpm: 6000 }],
    ['has a rival that comes and goes', { ...profiles['shared-key'], rivalUntilSeconds: 25, rows: 4000 }],
    ['queues replies of equal length', { ...queue, sigma: 0 }],
  ])('a server that %s is filled with few refusals', (_, profile) => {
    const { ofLimit, refused } = meanOf(profile);
    expect(ofLimit).toBeGreaterThanOrEqual(0.93);
    expect(refused).toBeLessThanOrEqual(0.1);
  });

  test('a server that queues gets at most 16 calls for each slot', () => {
    expect(simulate(queue).peakInFlight).toBeLessThanOrEqual(16 * queue.slots);
  });

  test('a slow server with one slot gets a modest opening, then only a few calls at once', () => {
    const { calledAt, answeredAt, peakInFlight } = simulate({ ...queue, slots: 1, latencyMs: 30_000, rows: 200 });
    expect(between(calledAt, 0, 400)).toBeLessThanOrEqual(4);
    expect(peakInFlight).toBeLessThanOrEqual(96);
    expect(between(calledAt, 0, answeredAt[150]) - 150).toBeLessThanOrEqual(16);
  });

  test('an instant server is driven fast over few connections', () => {
    const { answeredAt, peakInFlight } = simulate({ rows: 10_000, latencyMs: 3, jitterMs: 0 });
    expect(between(answeredAt, 0, 800)).toBeGreaterThan(2000);
    expect(peakInFlight).toBeLessThanOrEqual(64);
  });

  test('45 seconds of bare refusals are probed gently, and full speed returns', () => {
    const { calledAt, answeredAt } = simulate({ ...noHeaders, outageSeconds: [10, 55] });
    expect(between(calledAt, 12_000, 55_000)).toBeLessThan(43);
    expect(between(answeredAt, 80_000, 90_000)).toBeGreaterThan(550);
  });
});

describe('with no headers', () => {
  test.each([
    ['30 requests a minute', { rpm: 30, rows: 300 }],
    ['60 requests a minute', { rpm: 60, rows: 300 }],
    ['120 requests a minute', { rpm: 120, rows: 300 }],
    ['60 requests a minute that refusals count against', { rpm: 60, rows: 300, refusalCost: 1 }],
    ['60 requests a minute with 10 s replies', { rpm: 60, rows: 300, latencyMs: 10_000, sigma: 0.25 }],
    ['2,000 requests a minute with 10 s replies', profiles['slow-replies']],
  ])('a quota of %s is filled to 0.9', (_, profile) => {
    const { ofLimit, refused } = meanOf({ ...profile, headers: 'none' }, {}, MANY_SEEDS);
    expect(ofLimit).toBeGreaterThanOrEqual(0.9);
    expect(refused).toBeLessThanOrEqual(0.1);
  });
});

describe('after a quota drops twentyfold and returns', () => {
  const dropped = { rpm: 4000, rows: 3500, dropFactor: 20 };

  test.each([
    ['headers that follow it', {}],
    ['headers that still state the full quota', { staleHeaders: true }],
    ['no headers', { headers: 'none' }],
  ])('full speed is back within 15 s, with %s', (_, profile) => {
    const delays = MANY_SEEDS.map((seed, index) => {
      const returnsAt = 40 + 1.3 * index;
      const { answeredAt } = simulate({ ...dropped, ...profile, seed, dropSeconds: [10, returnsAt] });
      // Full speed is 90% of the quota, both at once and for the next 12 s.
      const holds = (row, seconds) => answeredAt[row + 60 * seconds] - answeredAt[row] <= seconds * 1000;
      return answeredAt.find((at, row) => at > returnsAt * 1000 && holds(row, 3) && holds(row, 12)) / 1000 - returnsAt;
    });
    expect(mean(delays)).toBeLessThanOrEqual(15);
  });

  test('a much later outage is still probed gently', () => {
    const profile = { ...dropped, rows: 8000, staleHeaders: true, dropSeconds: [5, 15], outageSeconds: [120, 165] };
    expect(between(simulate(profile).calledAt, 122_000, 165_000)).toBeLessThan(43);
  });
});

describe('four lanes on one key', () => {
  test('fill a server with slots to 0.93', () => {
    const { ofLimit, refused } = meanOf(slots, { laneShares: [0.25, 0.25, 0.25, 0.25] }, MANY_SEEDS);
    expect(ofLimit).toBeGreaterThanOrEqual(0.93);
    expect(refused).toBeLessThanOrEqual(0.07);
  });

  test.each(['requests', 'tokens', 'small-quota', 'no-headers', 'queue'])(
    'fill the %s profile though three finish early',
    (name) => {
      const { ofLimit, refused } = meanOf(profiles[name], { laneShares: [0.1, 0.15, 0.25, 0.5] });
      expect(ofLimit).toBeGreaterThanOrEqual(0.9);
      expect(refused).toBeLessThanOrEqual(0.1);
    },
  );

  test('share a stated limit', () => {
    const options = { laneShares: [0.25, 0.25, 0.25, 0.25], limits: { requestsPerMinute: 600 } };
    const calls = between(simulate({ rows: 1000 }, options).calledAt, 10_000, 70_000);
    expect(Math.abs(calls - 600)).toBeLessThanOrEqual(4);
  });
});

describe('ceilings', () => {
  test('a stated token limit sets the speed', () => {
    const { calledAt } = simulate({ rows: 1000 }, { limits: { tokensPerMinute: 120_000 } });
    expect(between(calledAt, 10_000, 70_000) / 600).toBeCloseTo(1, 1); // a call is about 200 tokens
  });

  test.each([{ maxInFlight: 20 }, { limits: { concurrency: 20 } }])('%j bounds the calls in flight', (options) => {
    expect(simulate({ rows: 500 }, options).peakInFlight).toBe(20);
  });
});

test('a long Retry-After is honoured in full', () => {
  const pacer = new Pacer({ maxInFlight: 10 });
  pacer.settle(pacer.send(SIZE, 0), { outcome: 'throttled', headers: {}, retryAfterMs: 86_400_000 }, 100);
  expect(pacer.wait(SIZE, 100)).toBe(86_400_000);
  expect(pacer.wait(SIZE, 86_400_100)).toBe(0);
});

test('the advertised quota is reported', () => {
  const [pacer] = simulate({ ...tokens, rows: 50 }).pacers;
  expect(pacer.quota).toEqual({ requestsPerMinute: 30_000, tokensPerMinute: 600_000 });
});

test.each(['openai', 'none'])('memory stored as JSON starts the next pacer at speed (headers: %s)', (headers) => {
  const profile = { ...profiles['slow-replies'], headers };
  const memory = JSON.parse(JSON.stringify(simulate(profile).pacers[0].memory()));
  expect(between(simulate(profile, { memory }).answeredAt, 0, 18_000)).toBeGreaterThan(220);
});

test.each([
  ['rate', noHeaders, { kind: 'rate', slots: 45, callsPerMs: 0.0667, patience: 1 }],
  ['slots', slots, { kind: 'slots', slots: 48, callsPerMs: 0.07, patience: 1 }],
])('a hidden limit (%s) in the format of 0.1.0 spares the next pacer its first refusals', (_, profile, hidden) => {
  const short = { ...profile, rows: 500 };
  const { ofLimit, refused } = meanOf(short, { memory: { version: 1, advertised: {}, hidden, slots: 48 } });
  expect(ofLimit).toBeGreaterThanOrEqual(0.85);
  expect(refused).toBeLessThan(meanOf(short).refused / 2);
});

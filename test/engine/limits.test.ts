// No row hangs a run, and no server takes it past its budget.
import { numbered } from '../support/batch';
import { after, answers, failsAs, textOf, usageOf, useEngine } from './support';

const engine = useEngine();
const echo = (request) => answers(`Re: ${textOf(request).slice(0, 20)}`);

describe('throttling', () => {
  const texts = [...numbered(20), 'x'.repeat(300_000), ...numbered(279, 20)];

  test.each([
    ['that it advertises', { 'x-ratelimit-limit-tokens': '50000', 'x-ratelimit-remaining-tokens': '49000' }, 30_000],
    ['that it keeps to itself', {}, 150_000],
  ])('fails a row that is too large for a quota %s, and holds up no other', async (_, headers, withinMs) => {
    const start = Date.now();
    engine.reply = (request) => ({
      ...(textOf(request).length > 1000 ? failsAs('throttled', { retryAfterMs: 0 }) : echo(request)),
      headers,
    });
    expect(await engine.run(texts)).toMatchObject({ succeeded: 299, errors: [{ code: 'too_large', count: 1 }] });
    expect(engine.calls.findLast(({ request }) => textOf(request).length < 1000).at - start).toBeLessThan(30_000);
    expect(Date.now() - start).toBeLessThan(withinMs);
  });

  test.each([
    ['that never ends', undefined, 60 * 60_000],
    ['that asks for a day', 86_400_000, 0],
  ])("%s shows the provider's words, and fails the run so that it can be resumed", async (_, retryAfterMs, afterMs) => {
    const [start, run] = [Date.now(), engine.newRun()];
    engine.reply = () => failsAs('throttled', { detail: 'Too many tokens per day', retryAfterMs });
    const ports = () =>
      engine.ports(numbered(50), { timeLimit: { deadline: Date.now() + 300_000, pauseAt: Date.now() + 200_000 } });
    expect(await engine.drive(run, ports)).toMatchObject({
      status: 'failed',
      skipped: 50,
      detail: expect.stringContaining('per day'),
    });
    expect(Date.now() - start - afterMs).toBeGreaterThanOrEqual(0);
    expect(Date.now() - start - afterMs).toBeLessThan(400_000);
    expect(engine.events.find(({ tally }) => tally)?.tally.throttling.message).toContain('per day');
    engine.reply = echo;
    expect((await engine.drive({ ...run, attempt: 2 }, ports)).succeeded).toBe(50);
  });

  test.each([300, 20_000])('is what a 503 from a full server is, where replies take %i ms', async (latencyMs) => {
    let busy = 0;
    engine.reply = async (request) => {
      if (busy >= 4) return failsAs('server_error', { status: 503 });
      busy++;
      await after(latencyMs);
      busy--;
      return echo(request);
    };
    const start = Date.now();
    const summary = await engine.run(numbered(300), { fallbacks: [{ model: 'backup' }] });
    expect([summary.succeeded, engine.calls.filter(({ request }) => request.model === 'backup')]).toEqual([300, []]);
    expect(Date.now() - start).toBeLessThan(1.5 * 75 * (latencyMs + 100));
  });
});

describe('a budget', () => {
  const spentOn = (outcome, figure) => {
    engine.reply = () => outcome;
    return () => engine.calls.length * figure;
  };

  test.each([1, 50])('fails a run of %i rows after one reply that ignores the cap', async (rows) => {
    engine.reply = () => answers('Long', usageOf(10, 2000));
    const summary = await engine.run(numbered(rows), { budget: { tokens: 12_000 } });
    expect([summary.status, summary.cause, engine.calls.length]).toEqual([
      'failed',
      expect.stringContaining('MaxTokens'),
      1,
    ]);
  });

  test("holds at the provider's own figure, over its resumes too", async () => {
    const spent = spentOn(answers('Hi', { ...usageOf(), usd: 0.00044 }), 0.00044);
    for (let run = 0; run < 3; run++) {
      const summary = await engine.run(numbered(5000), { budget: { usd: 0.1 } }, { source: 'in.jsonl' });
      expect(summary).toMatchObject({ status: 'over_budget', counted: { usd: expect.closeTo(spent(), 9) } });
    }
    expect(spent()).toBeLessThanOrEqual(0.1);
    expect(spent()).toBeGreaterThan(0.09);
  });

  test.each([
    [1_000_000, 'succeeded'],
    [10_000, 'over_budget'],
  ])('of %i tokens learns the input that a model adds', async (tokens, status) => {
    const spent = spentOn(answers('Hi', usageOf(202, 5)), 207);
    expect((await engine.run(numbered(200), { budget: { tokens } })).status).toBe(status);
    expect(spent()).toBeLessThanOrEqual(tokens);
  });

  test('counts usage that cannot be true at its worst case, and says so', async () => {
    engine.reply = () => ({ ...answers('Many words', usageOf(12, 0)), isUsageImplausible: true });
    const summary = await engine.run(numbered(300), { budget: { tokens: 10_000 }, properties: { MaxTokens: 700 } });
    expect(summary).toMatchObject({ status: 'over_budget', implausibleUsage: engine.calls.length });
    expect(engine.calls.length * 712).toBeLessThanOrEqual(10_000);
  });

  test('never has more than a tenth of it to forfeit by a kill', async () => {
    const forfeits = [];
    const write = engine.store.write;
    engine.store.write = (key, body) => {
      const { ceiling, spent } = key.includes('/lanes/') ? JSON.parse(body) : ({} as any);
      if (ceiling) forfeits.push(ceiling.usd - spent.usd);
      return write(key, body);
    };
    const summary = await engine.run(numbered(1000), { budget: { usd: 10 }, properties: { MaxTokens: 16_000 } });
    expect([summary.succeeded, forfeits.length > 0]).toEqual([1000, true]);
    expect(Math.max(...forfeits)).toBeLessThanOrEqual(1 + 1e-9);
  });

  test('is shared by the runs of one pipeline execution', async () => {
    const run = (name) => engine.run(numbered(200), { budget: { tokens: 1000 } }, { sharedBudget: () => name });
    const { calls } = await run('first');
    expect([(await run('first')).calls, (await run('second')).calls]).toEqual([0, calls]);
  });
});

test('no call goes while replies in flight fill the memory', async () => {
  let inFlight = 0;
  let peak = 0;
  const connect = () => ({
    get replyBytes() {
      return inFlight * 20e6;
    },
    async call(request) {
      peak = Math.max(peak, ++inFlight);
      await after(1000);
      inFlight--;
      return echo(request);
    },
    close: async () => {},
  });
  await engine.drive(engine.newRun(), () => engine.ports(numbered(50), { connect, maxInFlight: 850 }));
  expect(peak).toBe(4);
});

import { estimateRun } from '../../core/engine/estimate/run';
import { Lock } from '../../core/storage/lock';
import { numbered } from '../support/batch';
import { after, answers, failsAs, misses, textOf, useEngine } from './support';

const engine = useEngine();
const TOKENS_PER_ANSWER = 17;
const echo = (request) => answers(`Re: ${textOf(request)}`);
const contents = () => engine.results().map((row) => row.content);
const answersTo = (texts) => texts.map((text) => `Re: ${text}`);

describe('steps', () => {
  test.each([1, 3])('with %i lanes, every row is asked once and the results are in order', async (lanes) => {
    const texts = numbered(200);
    expect(await engine.run(texts, { lanes })).toMatchObject({
      status: 'succeeded',
      succeeded: 200,
      inputTokens: 2400,
    });
    expect([engine.calls.length, contents()]).toEqual([200, answersTo(texts)]);
  });

  test('steps that run out of time hand over, and no row is asked twice', async () => {
    const texts = numbered(300);
    const timeLimit = () => ({ deadline: Date.now() + 4000, pauseAt: Date.now() + 3000 });
    const run = engine.newRun({ limits: { requestsPerMinute: 3000 } });
    await engine.drive(run, () => engine.ports(texts, { timeLimit: timeLimit() }));
    expect(engine.events.filter(({ ending }) => ending?.kind === 'paused').length).toBeGreaterThan(3);
    expect([engine.calls.length, contents()]).toEqual([300, answersTo(texts)]);
  });

  test("a row's tries are counted across hand-overs", async () => {
    engine.reply = () => failsAs('unreachable');
    const timeLimit = () => ({ deadline: Date.now() + 400, pauseAt: Date.now() + 300 });
    await engine.drive(engine.newRun(), () => engine.ports(['a'], { timeLimit: timeLimit() }));
    expect([engine.calls.length, engine.results()[0].error_code]).toEqual([5, 'unreachable']);
  });

  test('a stop keeps the calls in flight, and the next attempt sends only the rest', async () => {
    const texts = numbered(400);
    const run = engine.newRun({ limits: { requestsPerMinute: 6000 } });
    const stopped = await engine.drive(run, () =>
      engine.ports(texts, { isStopped: async () => engine.calls.length > 50 }),
    );
    expect(stopped).toMatchObject({ status: 'stopped', succeeded: engine.calls.length });
    expect(await engine.drive({ ...run, attempt: 2 }, () => engine.ports([]))).toMatchObject({ succeeded: 400 });
    expect(engine.calls).toHaveLength(400);
  });

  test('no call goes while the store fails, and none is lost once it is back', async () => {
    const start = Date.now();
    engine.store.onWrite = (key) => {
      if (key.includes('/answers/') && Date.now() < start + 20_000) throw new Error('Slow down');
    };
    await engine.run(numbered(600), { limits: { requestsPerMinute: 6000 } });
    expect(engine.calls.filter(({ at }) => at > start + 3000 && at < start + 20_000)).toEqual([]);
    expect([engine.calls.length, contents()]).toEqual([600, answersTo(numbered(600))]);
  });
});

describe('a budget', () => {
  test.each([1, 4])('is used to the last row by %i lanes, and never exceeded', async (lanes) => {
    const summary = await engine.run(numbered(1000), { lanes, budget: { tokens: 5000 } });
    expect(summary).toMatchObject({
      status: 'over_budget',
      counted: { tokens: engine.calls.length * TOKENS_PER_ANSWER },
    });
    expect(summary.counted.tokens).toBeGreaterThan(4850);
    expect(summary.counted.tokens).toBeLessThanOrEqual(5000);
  });

  test('covers a resume, whether that names the run or has the same source', async () => {
    const [texts, spec] = [numbered(200), { budget: { tokens: 1000 } }];
    const run = engine.newRun(spec, { source: 'in.jsonl' });
    await engine.drive(run, () => engine.ports(texts));
    const { length } = engine.calls;
    await engine.drive({ ...run, attempt: 2 }, () => engine.ports(texts));
    await engine.run([...texts, 'added'], spec, { source: 'in.jsonl' });
    expect(engine.calls).toHaveLength(length);
  });

  test("a month's budget covers different runs, and starts again with the next month", async () => {
    const month = { monthlyBudget: { tokens: 1000 } };
    await engine.run(numbered(40), {}, month);
    expect((await engine.run(numbered(40, 40), {}, month)).cause).toMatch(/the month's budget/);
    jest.setSystemTime(Date.UTC(2027, 1, 1));
    expect((await engine.run(numbered(40, 40), {}, month)).status).toBe('succeeded');
  });

  test('has a stored ceiling above every call that is sent', async () => {
    const ceilings = [];
    engine.reply = (request) => {
      const lane = JSON.parse(
        engine.store.objects.get(engine.store.under('runs/').find((key) => key.includes('/lanes/'))),
      );
      ceilings.push(lane.ceiling.tokens - engine.calls.length * TOKENS_PER_ANSWER);
      return echo(request);
    };
    await engine.run(numbered(300), { budget: { tokens: 100_000 } });
    expect([ceilings.length, Math.min(...ceilings) >= 0]).toEqual([300, true]);
  });
});

describe('the breaker', () => {
  test('stops a run in which every row fails', async () => {
    engine.reply = () => failsAs('not_found');
    expect((await engine.run(numbered(1000))).cause).toMatch(
      /^No call to first was answered: It was not_found. That was \d+ rows in a row/,
    );
    expect(engine.calls.length).toBeLessThan(30);
  });

  test('waits for a slow answer before it believes a streak', async () => {
    engine.reply = (request) => (textOf(request) === 'slow' ? after(9000, echo(request)) : failsAs('bad_request'));
    expect(await engine.run(['slow', ...numbered(50)])).toMatchObject({ succeeded: 1, failed: 50, skipped: 0 });
  });

  test('lets a run outlast a minute of outage', async () => {
    const start = Date.now();
    engine.reply = (request) =>
      engine.calls.length > 50 && Date.now() < start + 60_000 ? failsAs('server_error') : echo(request);
    expect(await engine.run(numbered(500))).toMatchObject({ status: 'succeeded', succeeded: 500 });
  });
});

describe('the summary', () => {
  const gate = { expectations: [{ kind: 'contains', text: 'yes' }] };
  beforeEach(() => {
    engine.reply = (request) => (textOf(request) === 'bad' ? misses('truncated', 'Half') : echo(request));
  });

  test.each([
    [['yes', 'bad'], {}, { status: 'failed', inputTokens: 24, errors: [{ code: 'truncated', count: 1 }] }],
    [['yes', 'bad'], { tolerance: { share: 0.5 } }, { status: 'succeeded', failed: 1 }],
    [['yes', 'no'], { gate }, { status: 'rejected', rejected: 1, isWaivable: true }],
    [['yes', 'no'], { gate, passRate: 0.5 }, { status: 'succeeded', isWaivable: undefined }],
    [['yes', 'no'], { gate: { ...gate, advisory: true } }, { status: 'rejected', override: 'advisory' }],
  ])('of %j under %j', async (texts, spec, expected) => {
    expect(await engine.run(texts, spec)).toMatchObject(expected);
  });

  test('a waiver of a no does not cover a run that has no answer', async () => {
    const { key } = await engine.run(['no'], { gate });
    const waived = { gate: { ...gate, waivers: { [key]: 'Hotfix' } } };
    expect(await engine.run(['no'], waived)).toMatchObject({ override: 'waived', excuse: 'waived: Hotfix' });
    engine.reply = () => failsAs('bad_request');
    expect((await engine.run(['no'], waived, { fresh: true })).override).toBeUndefined();
  });
});

test.each([
  [{}, 20],
  [{ fresh: true }, 30],
])('an estimate under %j counts the rows that the run then buys', async (settings, toBuy) => {
  await engine.run(numbered(20));
  const [run, ports] = [engine.newRun({}, settings), engine.ports(numbered(30, 10))];
  const estimate = await estimateRun(run, await ports.openDataset(), { store: engine.store, isOwn: true });
  await engine.drive(run, () => ports);
  expect([estimate.toBuy, engine.calls.length - 20]).toEqual([toBuy, toBuy]);
});

test('a lock has one holder, until that has released it or ended', async () => {
  const lock = new Lock(engine.store, 'lock/');
  const [first, second] = await Promise.all(['a', 'b'].map((holder) => lock.tryAcquire(holder, () => false)));
  expect(second).toEqual({ heldBy: 'a' });
  const third = await lock.tryAcquire('c', () => true);
  expect([await lock.isTakenOver(first.generation), await lock.isTakenOver(third.generation)]).toEqual([true, false]);
  await lock.release(third.generation, 'c');
  expect(await lock.tryAcquire('d', () => false)).toHaveProperty('generation');
});

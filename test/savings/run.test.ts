import { failsAs, misses, usageOf, useEngine } from '../engine/support';
import { agreementOf, classify, isCheaper, isPlain, PROPERTIES, rowsIn, tickets, usualJudge } from './support';

const engine = useEngine();
const ROWS = 3000;
const PACK = { agreement: 0.95, pack: true };
const BOTH = { ...PACK, cheaper: { model: 'gpt-4o-mini' } };
const specOf = (savings, more = {}) => ({
  properties: PROPERTIES,
  price: undefined,
  savings,
  endpoint: ENDPOINT,
  ...more,
});
const ENDPOINT = { protocol: 'chat', baseUrl: 'http://127.0.0.1:9/v1', server: 'openai' };
const run = (savings, more = {}, rows = tickets(ROWS)) => engine.run(rows, specOf(savings, more));
const requests = () => engine.calls.map(({ request }) => request);
const sum = (column) => engine.results().reduce((total, row) => total + row[column], 0);

function outcomeOf(request, judge?) {
  const completion = classify(request, judge);
  const usage = usageOf(completion.usage.prompt_tokens, completion.usage.completion_tokens);
  return { headers: {}, usage, answer: { completion, text: JSON.stringify(completion) } };
}
beforeEach(() => {
  engine.reply = (request) => outcomeOf(request);
});

test('the cheaper model keeps the rows of which it is sure, the rest go up in packs, and the results add up', async () => {
  const summary = await run(BOTH, { lanes: 3 });
  const results = engine.results();
  expect(summary).toMatchObject({ status: 'succeeded', succeeded: ROWS, calls: engine.calls.length });
  expect(summary.savings).toMatchObject({ agreement: 1, target: 0.95, cheaperModel: 'gpt-4o-mini' });
  expect(summary.savings.bound).toBeGreaterThanOrEqual(0.95);
  expect(summary.savings.savedUsd).toBeGreaterThan(2 * summary.usd);
  expect(agreementOf(results)).toBe(1);
  expect(results.filter(({ way }) => way.startsWith('cheaper')).map(({ model }) => model)).toEqual(
    Array(summary.savings.cheaper).fill('gpt-4o-mini'),
  );
  expect(summary.savings.cheaper).toBeGreaterThan(ROWS / 2);
  expect([sum('calls'), sum('input_tokens'), sum('usd')]).toEqual([
    summary.calls,
    summary.inputTokens,
    expect.closeTo(summary.counted.usd, 9),
  ]);
  // Sampled rows keep their plain answers.
  for (const [row] of requests().filter(isPlain).map(rowsIn)) expect(results[row].way).toBe('plain');
  expect(engine.store.under('savings/')).toEqual([]);
});

test('a file whose last fifth goes wrong in packs is asked plainly', async () => {
  engine.reply = (request) => outcomeOf(request, (row) => ({ isWrong: row >= 0.8 * ROWS && !isPlain(request) }));
  const { savings, usd } = await run(PACK);
  expect(savings).toMatchObject({ packed: 0, reason: expect.stringContaining('sampled rows') });
  expect(agreementOf(engine.results())).toBe(1);
  expect(usd / (usd + savings.savedUsd)).toBeLessThan(1.05);
});

test('rows that go wrong only beside other hard rows are tested beside them', async () => {
  const isHard = (row) => row % 4 === 0;
  engine.reply = (request) => {
    const rows = rowsIn(request);
    const isCrowded = !isCheaper(request) && rows.length > 1 && rows.every(isHard);
    return outcomeOf(request, (row) => (isCrowded ? { isWrong: row % 8 === 0 } : usualJudge(row, request)));
  };
  await run(BOTH);
  expect(agreementOf(engine.results())).toBeGreaterThanOrEqual(0.95);
});

test('packs that fail are named, and cost one trial each', async () => {
  engine.reply = (request) =>
    isPlain(request)
      ? outcomeOf(request)
      : { ...outcomeOf(request), ...misses('schema_mismatch', 'x'), answer: undefined };
  const { savings, calls } = await run(PACK);
  expect(savings.faults).toEqual(['Packs mostly failed: It was schema_mismatch']);
  expect(calls).toBe(ROWS + savings.sampled / 8 + savings.sampled / 32);
});

test('a run that ends during its test keeps the first sample', async () => {
  expect((await run(PACK, { budget: { usd: 0.3 } })).savings.reason).toMatch(/before its sample/);
  engine.calls = [];
  expect((await run(PACK)).savings.way).toBeDefined();
  expect(
    requests()
      .slice(0, 200)
      .filter((request) => rowsIn(request).length === 32),
  ).toEqual([]);
});

test('a row counts as often as it has duplicates', async () => {
  engine.reply = (request) => outcomeOf(request, (row) => ({ isWrong: row === 0 && !isPlain(request) }));
  await run(PACK, {}, [...tickets(ROWS), ...Array(ROWS).fill('#0#')]);
  expect(
    engine
      .results()
      .slice(ROWS)
      .filter(({ team }) => team !== 'billing'),
  ).toEqual([]);
});

test.each([
  ['is refused', failsAs('prompt_filtered', { detail: 'about #7#' })],
  ['always gets a 500', failsAs('server_error')],
  ['spoils the reply', misses('schema_mismatch', 'about #7#')],
])('a row that %s fails alone', async (_, failure) => {
  engine.reply = (request) => (rowsIn(request).some((row) => row % 1000 === 7) ? failure : outcomeOf(request));
  const summary = await run(BOTH, { tolerance: { count: 3 } });
  expect(summary).toMatchObject({ status: 'succeeded', failed: 3 });
  expect(summary.savings.packed).toBeGreaterThan(ROWS / 2);
  const lines = engine.store
    .under('runs/')
    .filter((key) => key.includes('/failures/'))
    .flatMap((key) => String(engine.store.objects.get(key)).split('\n'));
  for (const line of lines.filter((each) => each.includes('about #7#'))) expect(JSON.parse(line).row % 1000).toBe(7);
});

test('packs outlast an outage of a minute', async () => {
  let backAt: number | undefined;
  let packs = 0;
  engine.reply = (request) => {
    if (rowsIn(request).length > 1 && ++packs === 120) backAt = Date.now() + 60_000;
    return Date.now() < (backAt ?? 0) ? failsAs('server_error') : outcomeOf(request);
  };
  const summary = await run(PACK, {}, tickets(5000));
  expect(backAt).toBeDefined();
  expect(summary).toMatchObject({ status: 'succeeded', succeeded: 5000 });
  expect(summary.savings.packed).toBeGreaterThan(3500);
});

test('a model that takes no pack leaves the run plain', async () => {
  engine.reply = (request) => (isPlain(request) ? outcomeOf(request) : failsAs('bad_request'));
  expect(await run(PACK)).toMatchObject({
    status: 'succeeded',
    savings: { packed: 0, reason: expect.stringContaining('no way') },
  });
});

test('a cheaper model with no logprobs is used for all rows or for none', async () => {
  const replyBy = (judge) => (request) => (request.logprobs ? failsAs('bad_request') : outcomeOf(request, judge));
  engine.reply = replyBy(() => ({}));
  const cheaperOnly = { ...BOTH, pack: false };
  expect((await run(cheaperOnly)).savings.way).toEqual({ size: 1, cheaper: { size: 1, minConfidence: 0 } });
  expect(requests().filter(({ logprobs }) => logprobs)).toHaveLength(96);
  engine.reply = replyBy(usualJudge);
  expect((await run(cheaperOnly, { revision: '2' })).savings).toMatchObject({ cheaper: 0 });
});

test('a cheaper model that does not exist is named, and packs still save', async () => {
  engine.reply = (request) => (isCheaper(request) ? failsAs('not_found') : outcomeOf(request));
  const { savings } = await run(BOTH);
  expect(savings).toMatchObject({
    faults: ['The calls to gpt-4o-mini mostly failed: It was not_found'],
    cheaper: 0,
    way: { size: expect.any(Number) },
  });
});

test('a small run makes no trial, and says why', async () => {
  const { savings, calls } = await run(BOTH, {}, tickets(600));
  expect([calls, savings.reason]).toEqual([600, expect.stringContaining('only from 1,000 rows')]);
});

test('a run that its budget stops goes on in the same way, and buys no answer twice', async () => {
  const first = await run(PACK, { budget: { usd: 1 } }, tickets(6000));
  expect(first).toMatchObject({ status: 'over_budget', savings: { way: expect.anything() } });
  expect(first.usd).toBeLessThanOrEqual(1);
  engine.calls = [];
  const second = await run(PACK, {}, tickets(6000));
  expect(second).toMatchObject({ status: 'succeeded', reused: first.succeeded, savings: { way: first.savings.way } });
  expect(requests().flatMap(rowsIn)).toHaveLength(first.skipped);
});

test('a lane that pauses takes its trials and packs up where they stood', async () => {
  const rows = tickets(ROWS);
  const portsOf = () =>
    engine.ports(rows, { maxInFlight: 4, timeLimit: { deadline: Date.now() + 3000, pauseAt: Date.now() + 3000 } });
  const summary = await engine.drive(engine.newRun(specOf(BOTH)), portsOf);
  expect(engine.events.filter(({ ending }) => ending?.kind === 'paused').length).toBeGreaterThan(3);
  expect(summary).toMatchObject({ succeeded: ROWS, calls: engine.calls.length });
  const cheaperRows = requests().filter(isCheaper).flatMap(rowsIn);
  const sampled = new Set(requests().filter(isPlain).flatMap(rowsIn));
  const others = cheaperRows.filter((row) => !sampled.has(row));
  expect(new Set(others).size).toBe(others.length);
});

test('an answer is reused only by a run that would have accepted its way', async () => {
  const { savings } = await run(BOTH);
  const state = new Map(engine.store.objects);
  const reusedBy = async (other) => {
    engine.store.objects.clear();
    for (const [key, body] of state) engine.store.objects.set(key, body);
    return (await run(other, { budget: { tokens: 1 } })).reused;
  };
  const plain = engine.results().filter(({ way }) => way === 'plain').length;
  expect(await reusedBy({ ...BOTH, agreement: 0.9 })).toBe(ROWS);
  expect(await reusedBy(PACK)).toBe(ROWS - savings.cheaper);
  expect(await reusedBy({ ...BOTH, agreement: 0.96 })).toBe(plain);
  expect(await reusedBy(undefined)).toBe(plain);
});

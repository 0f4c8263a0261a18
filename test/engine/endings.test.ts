// The ways in which a row ends well: repairs, fallbacks, shared answers, and what earlier runs paid for.
import { estimateRun } from '../../core/engine/estimate/run';
import { numbered } from '../support/batch';
import { after, answers, failsAs, misses, textOf, usageOf, useEngine } from './support';

const engine = useEngine();
const echo = (request) => answers(`${request.model}: ${textOf(request)}`);
const column = (name) => engine.results().map((row) => row[name]);
const models = () => engine.calls.map(({ request }) => request.model);
const BACKUP = { fallbacks: [{ model: 'backup', price: { input: 10, output: 20 } }] };
const CALL_USD = 22e-6;
beforeEach(() => {
  engine.reply = echo;
});

describe('a repair', () => {
  const schema = { type: 'object', properties: { team: { type: 'string' } }, required: ['team'] };
  const properties = { ResponseFormat: { json_schema: { name: 'answer', schema } } };
  const fixedBy = (tries) => () =>
    engine.calls.length > tries ? answers('{"team":"shop"}') : misses('schema_mismatch', '{}');

  test('shows the model its reply and what was wrong, and the row counts both calls', async () => {
    engine.reply = fixedBy(1);
    expect(await engine.run(['a'], { properties })).toMatchObject({ succeeded: 1, repaired: 1, calls: 2 });
    expect(engine.calls[1].request.messages.slice(1)).toEqual([
      { role: 'assistant', content: '{}' },
      { role: 'user', content: expect.stringMatching(/does not fit the schema: why.*"required":\["team"\]/) },
    ]);
    expect(engine.results()).toMatchObject([
      { team: 'shop', calls: 2, input_tokens: 24, usd: expect.closeTo(2 * CALL_USD, 9) },
    ]);
  });

  test.each([0, 3])(
    'is tried %i times if that is asked for, and the failed row keeps what was paid for',
    async (repairs) => {
      engine.reply = fixedBy(9);
      await engine.run(['a'], { properties, repairs });
      expect(engine.results()).toMatchObject([
        { status: 'failed', content: '{}', team: null, finish_reason: 'stop', model: 'first', calls: repairs + 1 },
      ]);
    },
  );

  test('is not bought again after a hand-over between its calls', async () => {
    engine.reply = fixedBy(1);
    const timeLimit = () => ({ deadline: Date.now() + 200, pauseAt: Date.now() + 100 });
    await engine.drive(engine.newRun({ properties }), () => engine.ports(['a'], { timeLimit: timeLimit() }));
    expect(engine.events.some(({ ending }) => ending?.kind === 'paused')).toBe(true);
    expect(engine.calls.map(({ request }) => request.messages.length)).toEqual([1, 3]);
  });

  test('is reused only by a run that allows repairs', async () => {
    engine.reply = fixedBy(1);
    await engine.run(['a'], { properties });
    expect((await engine.run(['a'], { properties })).reused).toBe(1);
    expect((await engine.run(['a'], { properties, repairs: 0 })).reused).toBe(0);
  });

  test("a gate's no is neither repaired nor passed on", async () => {
    const gate = { expectations: [{ kind: 'contains', text: 'yes' }] };
    expect((await engine.run(['no'], { gate, ...BACKUP })).status).toBe('rejected');
    expect(models()).toEqual(['first']);
  });
});

describe('a fallback', () => {
  test.each([
    ['an outage', failsAs('server_error'), 4],
    ['a retired model', failsAs('not_found'), 1],
    ['an empty account', failsAs('no_credit'), 1],
    ['a refusal', misses('refused', 'No'), 1],
    ['a prompt that is too large', failsAs('too_large'), 1],
    ['a failed repair', misses('schema_mismatch', 'Prose'), 2],
  ])('answers after %s, at its own price', async (_, outcome, firstCalls) => {
    engine.reply = (request) => (request.model === 'first' ? outcome : echo(request));
    const summary = await engine.run(['a'], BACKUP);
    expect(summary).toMatchObject({ status: 'succeeded', fallbacks: { backup: 1 }, calls: firstCalls + 1 });
    const usd = expect.closeTo(10 * CALL_USD + ('usage' in outcome ? firstCalls * CALL_USD : 0), 9);
    expect([summary.usd, engine.results()]).toMatchObject([usd, [{ content: 'backup: a', model: 'backup', usd }]]);
  });

  test.each([
    ['throttling', () => (engine.calls.length < 30 ? failsAs('throttled') : answers('Hi')), 'succeeded'],
    ["a guardrail's block", () => failsAs('refused', { isGuardrailBlock: true }), 'failed'],
    ['a filtered prompt', () => failsAs('prompt_filtered'), 'failed'],
  ])('is not asked after %s', async (_, reply, status) => {
    engine.reply = reply;
    expect([(await engine.run(['a'], BACKUP)).status, models().includes('backup')]).toEqual([status, false]);
  });

  test('is tried in order, each at its own endpoint, and a failure names them all', async () => {
    engine.reply = () => failsAs('too_large');
    const endpoint = { protocol: 'chat', baseUrl: 'http://127.0.0.1:8/v1' };
    await engine.run(['a'], { fallbacks: [{ model: 'second', endpoint }, { model: 'third' }] });
    expect(engine.calls.map((call) => [call.request.model, new URL(call.endpoint.baseUrl).port])).toEqual([
      ['first', '9'],
      ['second', '8'],
      ['third', '9'],
    ]);
    expect(column('error')).toEqual([expect.stringMatching(/^It was too_large. The fallback third failed too/)]);
  });

  test.each([500, 503])('takes over at once during an outage of status %i, and only for as long', async (status) => {
    const start = Date.now();
    const isDown = (time) => time > start + 10_000 && time < start + 20_000;
    engine.reply = (request) =>
      request.model === 'first' && isDown(Date.now()) ? failsAs('server_error', { status }) : echo(request);
    const summary = await engine.run(numbered(3000), { ...BACKUP, limits: { requestsPerMinute: 6000 } });
    expect(summary.succeeded).toBe(3000);
    expect(engine.calls.filter(({ request, at }) => request.model === 'first' && isDown(at)).length).toBeLessThan(100);
    expect(engine.calls.filter(({ request, at }) => request.model === 'backup' && at > start + 21_000)).toEqual([]);
    expect(Date.now() - start).toBeLessThan(35_000);
  });

  test('is not used for failures that come at random', async () => {
    engine.reply = (request) => (engine.calls.length % 10 === 0 ? failsAs('server_error') : after(3000, echo(request)));
    expect((await engine.run(numbered(500), BACKUP)).fallbacks).toEqual({});
  });

  test('has its answers reused only by a run that names it', async () => {
    engine.reply = (request) => (request.model === 'first' ? failsAs('too_large') : echo(request));
    await engine.run(['a'], BACKUP);
    expect(await engine.run(['a'], BACKUP)).toMatchObject({ reused: 1, fallbacks: { backup: 1 } });
    expect((await engine.run(['a'])).status).toBe('failed');
  });

  test('needs a price of its own under a budget in dollars', async () => {
    const spec = { fallbacks: [{ model: 'unlisted' }], budget: { usd: 1 } };
    await expect(engine.run(['a'], spec)).rejects.toThrow(/none is known for the fallback unlisted/);
  });
});

describe('identical rows', () => {
  const texts = [...numbered(5000), 'row 1', 'bad', 'bad', 'row 4999', 'row 1'];

  test.each([{ dedupe: true }, { properties: { Temperature: 0 } }])(
    'share one answer or failure under %j',
    async (spec) => {
      engine.reply = (request) => (textOf(request) === 'bad' ? misses('truncated', 'Half') : echo(request));
      const estimate = await estimateRun(engine.newRun(spec), await engine.ports(texts).openDataset());
      expect(estimate).toMatchObject({ requests: 5005, duplicates: 4, toBuy: 5001 });
      expect(await engine.run(texts, spec)).toMatchObject({ succeeded: 5003, shared: 3, failed: 2, calls: 5001 });
      expect(engine.results().slice(5000)).toMatchObject([
        { content: 'first: row 1', calls: 0, usd: 0 },
        { content: 'Half', calls: 1 },
        { content: 'Half', error_code: 'truncated', calls: 0 },
        { content: 'first: row 4999' },
        { content: 'first: row 1' },
      ]);
    },
  );

  test('get answers of their own from a later run that does not share', async () => {
    await engine.run(['a', 'a'], { dedupe: true });
    expect(await engine.run(['a', 'a'])).toMatchObject({ reused: 1, calls: 1 });
  });
});

describe('another cap', () => {
  beforeEach(() => {
    engine.reply = (request) => answers(`Under ${request.max_completion_tokens}`, usageOf(12, textOf(request).length));
  });
  const under = (MaxTokens, texts) => engine.run(texts, { properties: { MaxTokens } });

  test('reuses every answer that fits it, and its estimate says so', async () => {
    await under(20, ['short', 'rather a long one', 'short']);
    const [run, ports] = [
      engine.newRun({ properties: { MaxTokens: 10 } }),
      engine.ports(['short', 'rather a long one']),
    ];
    expect((await estimateRun(run, await ports.openDataset(), { store: engine.store, isOwn: true })).toBuy).toBe(1);
    await under(10, ['rather a long one', 'short', 'short']);
    expect(column('content')).toEqual(['Under 10', 'Under 20', 'Under 20']);
    expect((await under(null, ['short', 'rather a long one'])).reused).toBe(2);
  });
});

describe('a row that keeps failing', () => {
  const spec = { tolerance: { share: 0.5 } };
  beforeEach(() => {
    engine.reply = (request) => (textOf(request) === 'bad' ? misses('truncated', 'Half') : echo(request));
  });
  const timesAsked = () => engine.asked().filter((text) => text === 'bad').length;

  test('is bought twice, then fails at no cost until it is retried or could end differently', async () => {
    for (let run = 0; run < 4; run++) await engine.run([`new ${run}`, 'bad'], spec);
    expect([timesAsked(), engine.results()[1]]).toMatchObject([
      2,
      { status: 'failed', content: 'Half', calls: 0, usd: 0, error: expect.stringContaining('--retry-failed') },
    ]);
    await engine.run(['a', 'bad'], { ...spec, retryFailed: true });
    await engine.run(['a', 'bad'], { ...spec, acceptTruncated: true });
    await engine.run(['a', 'bad'], { ...spec, properties: { MaxTokens: 99 } });
    expect(timesAsked()).toBe(5);
  });

  test('is not held against a run that the endpoint failed', async () => {
    engine.reply = () => failsAs('bad_request');
    for (let run = 0; run < 3; run++) await engine.run(numbered(100));
    engine.reply = echo;
    expect((await engine.run(numbered(100))).succeeded).toBe(100);
  });

  test('does not look like an outage when reuse leaves many side by side', async () => {
    engine.reply = (request) => (textOf(request).endsWith('00') ? failsAs('server_error') : echo(request));
    const tolerant = { tolerance: { share: 0.05 } };
    await engine.run(numbered(6000), tolerant);
    expect(await engine.run(numbered(6090), tolerant)).toMatchObject({ status: 'succeeded', failed: 60, skipped: 0 });
    expect((await engine.run(numbered(6090), tolerant)).status).toBe('succeeded');
  });

  test.each(['not_found', 'server_error', 'bad_request'])(
    'reused rows never hide a model that only gives %s',
    async (code) => {
      await engine.run(numbered(500));
      engine.reply = () => failsAs(code);
      for (let run = 0; run < 3; run++) {
        expect(await engine.run(numbered(550), { tolerance: { share: 0.1 } })).toMatchObject({
          status: 'failed',
          cause: expect.stringMatching(/^No call to first was answered/),
        });
      }
    },
  );
});

describe('earlier runs', () => {
  const window = { reuseWindow: { reuseSeconds: 3600 } };

  test('cost the hundredth run no more reads than the fifth', async () => {
    const read = jest.spyOn(engine.store, 'read');
    const reads = [];
    for (let run = 0; run < 100; run++) {
      read.mockClear();
      await engine.run([`upload ${run}`]);
      reads.push(read.mock.calls.length);
    }
    expect(reads[99]).toBe(reads[4]);
    expect((await engine.run(['upload 3', 'upload 98'])).reused).toBe(2);
  });

  test('are searched past any number of failed ones', async () => {
    await engine.run(['a'], {}, window);
    engine.reply = () => failsAs('unauthorized');
    for (let run = 0; run < 35; run++) await engine.run(['b'], {}, window);
    jest.advanceTimersByTime(7_200_000);
    expect((await engine.run(['a'], {}, window)).reused).toBe(1);
  });
});

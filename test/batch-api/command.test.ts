import { DIALECTS } from '../endpoints/support';
import { numbered, promptOf, until, useBatch } from '../support/batch';
import { startCli } from '../support/cli';
import { fails, says } from '../support/fake-model';
import { serve } from '../support/http';
import { NOVA } from './fake-bedrock';
import { startFakeOpenAi } from './fake-openai';
import { answersTo } from './support';

const desk = useBatch();
const ABC = ['a', 'b', 'c'];
const TOKENS_PER_ANSWER = 17;
const NEVER = () => {};
let provider: Awaited<ReturnType<typeof startFakeOpenAi>>;

beforeEach(async () => {
  provider = await startFakeOpenAi();
  desk.rows(ABC);
});
afterEach(() => provider.close());

function command(...args) {
  const env = { OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: 'sk-test', AZURE_OPENAI_API_KEY: 'azure-key' };
  return startCli(['batch', '--out', 'out.flat.jsonl', '--server', 'openai', ...args], { cwd: desk.folder, env });
}
const startLive = (...flags) => command('in.csv', '--properties', 'p.json', '--json', ...flags);
const start = (...flags) => startLive('--batch-api', ...flags);
const run = (...flags) => start(...flags).finished;
const isCreate = ({ method, path }) => method === 'POST' && /\/batches(\?|$)/.test(path);
const lineFor = (content, model) => JSON.stringify({ body: { model, messages: [{ role: 'user', content }] } });
const askedLive = () => provider.live.map((body) => promptOf({ body })).sort();

const isUpload = ({ method, path }) => method === 'POST' && path.endsWith('/files');
const isDownload = ({ path }) => path.endsWith('/content');

/** Has `reply` stand in for the provider at the first `times` requests that match. */
function disturb(matches, reply, times = 1) {
  let left = times;
  provider.intercept = (request, act) => (matches(request) && left-- > 0 ? reply(act) : act());
}

/** Leaves what a machine that lost power would. */
async function killWhen(condition, ...flags) {
  const { child, finished } = start(...flags);
  await until(condition);
  child.kill('SIGKILL');
  await finished;
}

describe('results', () => {
  test('are those of live calls at half the price, with no file left and nothing bought twice', async () => {
    const texts = [...numbered(24), 'row 0', 'line\u2028separator'];
    desk.rows(texts);
    const { json } = await run('--batch-rows', '10');
    const half = expect.closeTo((26 * (12 * 0.15 + 5 * 0.6)) / 2e6, 9);
    expect(json).toMatchObject({ succeeded: 26, usd: half, batchApi: { batches: 3, answered: 26, savedUsd: half } });
    expect(desk.contents()).toEqual(answersTo(texts));
    expect(provider.files.size).toBe(0);

    expect((await startLive().finished).json.reused).toBe(26);
    expect(provider.submitted().map(({ length }) => length)).toEqual([10, 10, 6]);
    expect(provider.live).toEqual([]);
  });

  test('come from one batch per model', async () => {
    desk.write('in.jsonl', [lineFor('a', 'gpt-4o'), lineFor('b', 'gpt-4o-mini'), lineFor('c', 'gpt-4o')].join('\n'));
    expect((await command('in.jsonl', '--batch-api').finished).stdout).toMatch(
      /Batches +2 sent, 3 rows answered, saved/,
    );
    expect(provider.submitted()).toEqual([['a', 'c'], ['b']]);
  });

  test('are read from a file larger than any live reply, and rows are split by size', async () => {
    desk.properties({ Messages: [{ role: 'user', content: `${'x'.repeat(1e6)}{{ text }}` }] });
    desk.rows(numbered(110));
    provider.answer = () => says('y'.repeat(700_000));
    expect((await run()).json.succeeded).toBe(110);
    expect(provider.batches.map(({ lines }) => lines.length)).toEqual([99, 11]);
  });

  test('are checked against the schema, and a paid failure is counted', async () => {
    const schema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };
    desk.properties({ ResponseFormat: { type: 'json_schema', json_schema: { name: 'v', schema } } });
    provider.answer = (line) => says(promptOf(line) === 'b' ? '{}' : '{"ok":true}');
    expect((await run('--repairs', '0')).json).toMatchObject({
      succeeded: 2,
      errors: [{ code: 'schema_mismatch' }],
      inputTokens: 36,
    });
  });

  test('of an expired batch are kept, and only the rest is sent again', async () => {
    provider.onPoll = (batch) =>
      provider.batches.length === 1 ? provider.end(batch, 'expired', 1) : provider.end(batch);
    expect((await run()).json.counted.tokens).toBe(3 * TOKENS_PER_ANSWER);
    expect(provider.submitted()).toEqual([ABC, ['b', 'c']]);
    expect(desk.contents()).toEqual(answersTo(ABC));
  });

  test('that are all errors, with no output file, fail their rows and the run', async () => {
    desk.rows(numbered(9));
    provider.answer = (line) => fails(400, { message: `Bad ${promptOf(line)}` });
    expect(await run()).toMatchObject({ status: 1, json: { status: 'failed', failed: 9, usd: 0 } });
    expect(JSON.stringify(desk.results()[8])).toContain('Bad row 8');
  });

  test('are joined by id, and a row that is absent is reported as missing', async () => {
    provider.answer = (line) => promptOf(line) !== 'b' && says(promptOf(line));
    const { json } = await run();
    expect(json.errors).toMatchObject([{ code: 'missing', examples: [{ id: '2' }] }]);
    expect(desk.contents()).toEqual(['a', expect.not.stringMatching(/^[ac]$/), 'c']);
  });

  test("that are the server's errors get further tries, but not for ever", async () => {
    provider.answer = (line) => (promptOf(line) === 'b' ? fails(500) : says('Fine'));
    expect((await run()).json).toMatchObject({ succeeded: 2, errors: [{ code: 'server_error' }] });
    expect(provider.submitted()).toEqual([ABC, ['b'], ['b']]);
  });
});

describe('results that are not all there', () => {
  const firstLine = (act) => act().body.split('\n')[0];

  test.each([
    ['a page', () => ({ body: '<html>Maintenance</html>' })],
    ['an error under status 200', () => ({ body: { error: 'Maintenance' } })],
    ['nothing', () => ({ body: '' })],
    ['too few lines', (act) => ({ body: firstLine(act) })],
    ['a 404', () => fails(404)],
  ])('are read again after a download that gives %s', async (_, reply) => {
    disturb(isDownload, reply);
    expect((await run()).json).toMatchObject({ succeeded: 3, counted: { tokens: 3 * TOKENS_PER_ANSWER } });
    expect([provider.batches.length, provider.files.size]).toEqual([1, 0]);
  });

  test('are waited for while a completed batch names no file', async () => {
    provider.onPoll = (batch) => provider.end(batch);
    disturb(
      ({ path }) => path.includes('/batches/'),
      (act) => ({ body: { ...act().body, output_file_id: null } }),
    );
    expect((await run()).json.succeeded).toBe(3);
    expect([provider.batches.length, provider.files.size]).toEqual([1, 0]);
  });

  test('are left to the next run while every download gives a page', async () => {
    disturb(isDownload, () => ({ body: '<html>Maintenance</html>' }), 30);
    expect((await run()).json).toMatchObject({ failed: 0, cause: expect.stringContaining('not a result') });
    expect((await run()).json.succeeded).toBe(3);
    expect(provider.batches).toHaveLength(1);
  });

  test('are kept at the provider if a line stays garbled, and the rest is used', async () => {
    disturb(isDownload, (act) => ({ body: act().body.slice(5) }), Infinity);
    expect((await run()).json).toMatchObject({ succeeded: 2, errors: [{ code: 'missing' }] });
    expect([...provider.files.keys()]).toEqual([provider.batches[0].output_file_id]);
  });

  test("cost one batch's rows at their worst case if its file is lost, and hold up no other", async () => {
    const lostFile = () => provider.batches[0]?.output_file_id;
    disturb(
      ({ path }) => path.endsWith(`/${lostFile()}/content`),
      () => fails(404),
      Infinity,
    );
    const { json } = await run('--batch-rows', '2', '--budget-tokens', '9000');
    expect(json).toMatchObject({ succeeded: 1, failed: 2 });
    expect(json.counted.tokens).toBeGreaterThan(3 * TOKENS_PER_ANSWER);
    expect(JSON.stringify(desk.results()[0])).toContain(`no longer has the file ${lostFile()}`);
    expect((await startLive().finished).json).toMatchObject({ succeeded: 3, reused: 1 });
  });
});

describe('a batch that the provider refuses', () => {
  test('for a full queue is split and submitted again, and no row fails', async () => {
    desk.rows(numbered(8));
    provider.onPoll = (batch) =>
      batch.lines.length > 2 ? provider.fail(batch, 'token_limit_exceeded') : provider.end(batch);
    expect((await run()).json).toMatchObject({ status: 'succeeded', failed: 0 });
    expect(provider.charged).toHaveLength(8);
    expect(provider.files.size).toBe(0);
  });

  test('for a queue that was full once is followed by batches of the full size', async () => {
    desk.rows(numbered(16));
    disturb(isCreate, () => fails(400, { code: 'token_limit_exceeded' }));
    await run('--batch-rows', '4');
    expect(provider.submitted().map(({ length }) => length)).toEqual([2, 4, 4, 2, 4]);
  });

  test.each([
    ['upload', isUpload],
    ['create', isCreate],
  ])('for its rate limit at the %s is sent again as it was', async (_, matches) => {
    desk.rows(numbered(12));
    provider.onPoll = (batch) => provider.batches.length === 3 && provider.end(batch);
    disturb(matches, () => fails(429, { code: 'rate_limit_exceeded' }));
    await run('--batch-rows', '4');
    expect(provider.submitted().map(({ length }) => length)).toEqual([4, 4, 4]);
  });

  test.each([
    ['files', ({ path }) => path.includes('/files')],
    ['creates', isCreate],
  ])('throughout an outage of %s goes live if there is a deadline', async (_, matches) => {
    disturb(matches, () => fails(500), Infinity);
    expect((await run('--deadline', '8h')).json.batchApi.fallback).toContain('HTTP 500');
    expect(askedLive()).toEqual(ABC);
  });

  test('for a queue that stays full is given up after ten tries, with its rows still open', async () => {
    provider.onPoll = (batch) => provider.fail(batch, 'token_limit_exceeded');
    expect((await run()).json).toMatchObject({
      failed: 0,
      skipped: 3,
      cause: expect.stringContaining('queue is full'),
    });
    expect(provider.batches).toHaveLength(10);
  });

  test("for good fails the run in the provider's words, and nothing goes live unasked", async () => {
    provider.onPoll = (batch) => provider.fail(batch, 'model_not_found', 'Not a batch model');
    expect((await run()).json).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining('Not a batch model'),
    });
    expect([provider.batches.length, provider.live.length, provider.files.size]).toEqual([1, 0, 0]);
  });
});

describe('no second batch is bought', () => {
  test.each([500, 503, 529])('when the server stores one and then answers %i', async (status) => {
    provider.intercept = (request, act) => {
      const reply = act();
      if (!isCreate(request)) return reply;
      provider.batches.push(...['x', 'y', 'z'].map((id) => ({ id, lines: [] })));
      return fails(status, { code: 'server_is_overloaded' });
    };
    expect((await run()).json.succeeded).toBe(3);
    expect(provider.requests.filter(isCreate)).toHaveLength(1);
  });

  test.each([
    ['the upload', /^POST .*files$/],
    ['the create', /^POST .*batches$/],
    ['a poll', /^GET .*batches\//],
    ['the download', /content$/],
    ['a delete', /^DELETE/],
  ])('after a kill between %s and its reply', async (_, pattern) => {
    let isHung = false;
    provider.intercept = ({ method, path }, act) => {
      const reply = act();
      if (isHung || !pattern.test(`${method} ${path}`)) return reply;
      isHung = true;
      return { hang: true };
    };
    await killWhen(() => isHung, '--budget-tokens', '1000');
    expect((await run('--budget-tokens', '1000')).json.counted.tokens).toBe(3 * TOKENS_PER_ANSWER);
    expect(desk.contents()).toEqual(answersTo(ABC));
    expect([provider.batches.length, provider.files.size]).toEqual([1, 0]);
  });
});

describe('batches that an earlier run left open', () => {
  beforeEach(async () => {
    provider.onPoll = NEVER;
    await killWhen(() => provider.batches[0]?.polls > 0);
  });

  test('are cancelled and drained before a live run sends their rows', async () => {
    expect((await startLive().finished).json).toMatchObject({ succeeded: 3, reused: 1 });
    expect(askedLive()).toEqual(['b', 'c']);
    expect(provider.files.size).toBe(0);
  });

  test("do not get another endpoint's key", async () => {
    const seen = provider.requests.length;
    const { stderr } = await startLive('--base-url', `${provider.url}/v1?tenant=other`).finished;
    expect(stderr).toMatch(/left batches open at 127.0.0.1.*another endpoint/);
    expect(provider.requests.slice(seen + 1)).toEqual([]);
    expect(provider.live).toEqual([]);
  });
});

test('a deadline cancels in time, and only what the ended batch left goes live', async () => {
  provider.onPoll = NEVER;
  provider.intercept = ({ path }, act) =>
    path.endsWith('/completions') && provider.batches[0].status !== 'cancelled' ? fails(400) : act();
  const { stdout } = await command(
    'in.csv',
    '--properties',
    'p.json',
    '--batch-api',
    '--deadline',
    '63s',
    '--live-time',
    '1m',
  ).finished;
  expect(stdout).toContain('The rest went to live calls: the deadline was near');
  expect(askedLive()).toEqual(['b', 'c']);
  expect(desk.contents()).toEqual(answersTo(ABC));
});

test('a batch that is too near its end to be cancelled is waited for', async () => {
  let refusals = 0;
  provider.onPoll = (batch) => refusals > 30 && provider.end(batch);
  disturb(
    ({ path }) => path.endsWith('/cancel'),
    () => ++refusals && fails(409),
    Infinity,
  );
  expect((await run('--deadline', '63s', '--live-time', '1m')).json.batchApi.answered).toBe(3);
  expect(provider.live).toEqual([]);
});

test("rows whose batch a killed run never created are submitted under the next run's budget", async () => {
  desk.rows(numbered(20));
  disturb(isUpload, () => ({ hang: true }));
  await killWhen(() => provider.requests.some(isUpload));
  expect((await run('--budget-tokens', '200')).json.status).toBe('over_budget');
  expect(provider.charged.length * TOKENS_PER_ANSWER).toBeLessThanOrEqual(200);
});

test('rows for two models are refused for one batch deployment', async () => {
  desk.write('in.jsonl', [lineFor('a', 'gpt-4o'), lineFor('b', 'gpt-4o-mini')].join('\n'));
  const azure = ['--server', 'azure', '--base-url', provider.url, '--batch-api', '--batch-deployment', 'slow'];
  expect((await command('in.jsonl', ...azure).finished).stderr).toMatch(/gpt-4o-mini.*gpt-4o.*serves one model/);
  expect(provider.requests).toEqual([]);
});

test('rows too large for 100 to fit a Bedrock batch go live, and the summary says why', async () => {
  const bedrock = await serve(async (_request, _body, response) => {
    response.end(JSON.stringify(DIALECTS.converse.says('Fine').body));
  });
  desk.properties({ Model: NOVA, Messages: [{ role: 'user', content: `${'x'.repeat(1.01e6)}{{ text }}` }] });
  desk.rows(numbered(100));
  const flags = '--server bedrock --batch-api --batch-role arn:aws:iam::123456789012:role/r --batch-location s3://b/p/';
  const args = ['batch', 'in.csv', '--properties', 'p.json', '--out', 'out.jsonl', '--json', ...flags.split(' ')];
  const { json } = await startCli(args, { cwd: desk.folder, env: { AWS_ENDPOINT_URL: bedrock.url } }).finished;
  await bedrock.close();
  expect(json.batchApi.fallback).toBe('a batch needs 100 rows, and only 98 fit in its 100 MB');
});

test('Ctrl-C cancels the batch and keeps what was paid for', async () => {
  provider.onPoll = NEVER;
  const { child, finished } = start();
  await until(() => provider.batches.length > 0);
  child.kill('SIGINT');
  expect((await finished).json).toMatchObject({ status: 'stopped', succeeded: 1, skipped: 2 });
  expect(provider.files.size).toBe(0);
});

test('a budget holds at every moment, and further batches use more than 95% of it', async () => {
  const budget = 6000;
  let mostAtStake = 0;
  desk.rows(numbered(300));
  desk.properties({ MaxTokens: 60 });
  provider.answer = () => says('Fine', { usage: { prompt_tokens: 40, completion_tokens: 60 } });
  provider.onPoll = (batch) => {
    const worst = batch.lines.reduce((sum, { body }) => sum + JSON.stringify(body).length + 60, 0);
    mostAtStake = Math.max(mostAtStake, provider.charged.length * 100 + worst);
    provider.end(batch);
  };
  await killWhen(() => provider.batches.length > 1, '--budget-tokens', String(budget));
  const { json } = await run('--budget-tokens', String(budget));
  expect(json).toMatchObject({ status: 'over_budget', counted: { tokens: provider.charged.length * 100 } });
  expect(mostAtStake).toBeLessThanOrEqual(budget);
  expect(json.counted.tokens).toBeGreaterThan(0.95 * budget);
});

test('Azure gets a processed file for its batch deployment, and a full queue at create fails no row', async () => {
  let refusals = 1;
  provider.intercept = (request, act) =>
    isCreate(request) && refusals-- > 0 ? fails(400, { code: 'token_limit_exceeded' }) : act();
  const azure = [
    '--server',
    'azure',
    '--base-url',
    provider.url,
    '--deployment',
    'live',
    '--api-version',
    '2024-10-21',
  ];
  expect((await run(...azure, '--batch-deployment', 'slow', '--deadline', '6h')).json.batchApi.answered).toBe(3);
  expect(provider.charged.map(({ body }) => body.model)).toEqual(['slow', 'slow', 'slow']);
  expect(provider.files.size).toBe(0);
});

test.each([
  [['--server', 'ollama'], {}, /--batch-api\) cannot be used with Ollama/],
  [[], { Stream: true }, /stream is not supported by the Batch API of OpenAI/],
  [[], { ServiceTier: 'flex' }, /service_tier is beyond what the Batch API of OpenAI takes/],
  [['--deadline', '10m'], {}, /would get no time/],
  [['--server', 'bedrock'], {}, /Amazon Bedrock needs a role and a place in S3/],
])('%j with %j is refused before anything is sent', async (flags, properties, message) => {
  desk.properties(properties);
  expect((await run(...flags)).stderr).toMatch(message);
  expect(provider.requests).toEqual([]);
});

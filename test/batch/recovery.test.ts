import { chmodSync, cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { echo, numbered, promptOf, until, useBatch } from '../support/batch';
import { startCli } from '../support/cli';
import { fails, says } from '../support/fake-model';
import { RELEASED_PROPERTIES, RELEASED_URL } from '../support/released-app';

const desk = useBatch();
const cutOff = (content) => says(content, { choice: { finish_reason: 'length' } });
const stateFile = (pattern) =>
  readdirSync(join(desk.folder, '.chat-completions'), { recursive: true, withFileTypes: true })
    .map(({ parentPath, name }) => join(parentPath, name))
    .find((path) => pattern.test(path)) as string;
/** Runs the command with a script loaded first. */
const runAfter = (script, ...flags) => {
  desk.write('preload.cjs', script);
  const env = { OPENAI_BASE_URL: desk.model.baseUrl, NODE_OPTIONS: '--require ./preload.cjs' };
  return startCli(['batch', 'in.csv', '--properties', 'p.json', '--out', 'out.flat.jsonl', ...flags], {
    cwd: desk.folder,
    env,
  }).finished;
};

test("repairs and fallbacks show in rows that add up to the summary, beside the user's own columns", async () => {
  const schema = { type: 'object', properties: { model: { type: 'string' } }, required: ['model'] };
  desk.properties({ ResponseFormat: { json_schema: { name: 'car', schema } } });
  desk.write('in.csv', 'text,usd\nplain,1\nrepaired,2\nretired,3\nhopeless,4');
  desk.model.reply(({ body: { model, messages } }) => {
    const [{ content }] = messages;
    if (content === 'retired' && model === 'gpt-4o-mini') return fails(404);
    return says(
      content === 'hopeless' || (content === 'repaired' && messages.length === 1) ? 'Prose' : '{"model":"Golf"}',
    );
  });
  const { json } = await desk.run('--fallback-model', 'gpt-4.1', '--carry', 'usd', '--budget-usd', '1');
  expect(desk.results()).toMatchObject([
    { usd: '1', model: 'Golf', result_model: 'gpt-4o-mini', calls: 1 },
    { usd: '2', model: 'Golf', result_model: 'gpt-4o-mini', calls: 2 },
    { usd: '3', model: 'Golf', result_model: 'gpt-4.1', calls: 2 },
    { status: 'failed', content: 'Prose', result_model: 'gpt-4.1', calls: 4, output_tokens: 20 },
  ]);
  const sum = (name) => desk.results().reduce((total, row) => total + row[name], 0);
  expect(json).toMatchObject({
    calls: 9,
    inputTokens: sum('input_tokens'),
    usd: expect.closeTo(sum('result_usd'), 12),
  });
  expect([json.repaired, json.fallbacks]).toEqual([1, { 'gpt-4.1': 1 }]);
});

test('raising MaxTokens buys only the truncated rows, and an accepted truncation is not reused under a higher cap', async () => {
  desk.rows(['short', 'long']);
  desk.model.reply((request) =>
    promptOf(request) === 'long' && request.body.max_tokens === 20 ? cutOff('Lo') : echo(request),
  );
  expect((await desk.run('--accept-truncated')).status).toBe(0);
  expect(desk.results()[1]).toMatchObject({ status: 'succeeded', content: 'Lo', finish_reason: 'length' });
  expect((await desk.run()).json).toMatchObject({ reused: 1, failed: 1 });
  desk.properties({ MaxTokens: 200 });
  expect((await desk.run('--accept-truncated')).json).toMatchObject({ reused: 1, calls: 1 });
  expect(desk.contents()).toEqual(['Re: short', 'Re: long']);
});

test("a higher cap reuses the first release's answers, whether its rows were templates or whole requests", async () => {
  cpSync(join(__dirname, '../fixtures/v1/state'), join(desk.folder, '.chat-completions'), { recursive: true });
  desk.rows(['a', 'b']);
  desk.write('p.json', JSON.stringify({ ...RELEASED_PROPERTIES, MaxTokens: 500 }));
  expect((await desk.run('--base-url', RELEASED_URL)).json).toMatchObject({ status: 'succeeded', reused: 2 });

  const lines = (cap) => {
    const body = { model: 'gpt-4o-mini', max_tokens: cap, messages: [{ role: 'user', content: 'Hi' }] };
    desk.write('in.jsonl', JSON.stringify({ custom_id: 'one', body }));
    return desk.command('in.jsonl', '--out', 'out.jsonl', '--json', '--state', '.chat-completions/lines').finished;
  };
  await lines(37);
  // As the first release wrote it.
  const plan = stateFile(/lines.*plan\.json$/);
  const { caps, errors, ...rest } = JSON.parse(readFileSync(plan, 'utf8'));
  writeFileSync(plan, JSON.stringify({ ...rest, version: 1, problems: errors }));
  expect((await lines(500)).json.reused).toBe(1);
});

test('a row that failed in two runs is not bought a third time, until --retry-failed', async () => {
  desk.rows(['fine', 'long']);
  desk.model.reply((request) => (promptOf(request) === 'long' ? cutOff('Lo') : echo(request)));
  for (let run = 0; run < 3; run++) await desk.run();
  expect((await desk.run()).json).toMatchObject({ status: 'failed', failed: 1, notRetried: 1 });
  expect((await desk.run('--plan')).json['in.csv']).toMatchObject({ toBuy: 0, notRetried: 1 });
  await desk.run('--retry-failed');
  expect(desk.asked().sort()).toEqual(['fine', 'long', 'long', 'long']);
});

test("throttling shows the provider's words at once", async () => {
  desk.rows(['a']);
  desk.model.reply(fails(429, { message: 'Too many tokens per day' }, { 'retry-after': '600' }));
  const { child, finished } = desk.start();
  let stderr = '';
  child.stderr.on('data', (text) => {
    stderr += text;
  });
  await until(() => stderr.includes('per day'));
  child.kill('SIGINT');
  expect((await finished).stderr).toMatch(/asked to wait 10 min more.*Too many tokens per day/);
});

describe('the state', () => {
  beforeEach(async () => {
    desk.rows(['a', 'b', 'c']);
    await desk.run();
  });

  test.each([
    ['an empty plan', /plan\.json$/, () => '', 0, /plan\.json is damaged/],
    ['an empty lock', /lock.\d+$/, () => '', 0, /^$/],
    ['a short key file', /keys.000000$/, (text) => text.slice(0, 7), 0, /^$/],
    [
      'an answer that is no JSON',
      /answers.000000.\d/,
      (text) => text.replace('"choices"', '"choi'),
      1,
      /has a damaged answer/,
    ],
    ['an answer that is cut off', /answers.000000.\d/, (text) => text.slice(0, -30), 1, /has a damaged answer/],
  ])('with %s buys only what is damaged', async (_, pattern, damage, calls, warning) => {
    const path = stateFile(pattern);
    writeFileSync(path, damage(readFileSync(path, 'utf8')));
    writeFileSync(join(dirname(stateFile(/lock.\d+$/)), '.DS_Store'), 'stray');
    expect(await desk.run()).toMatchObject({ status: 0, stderr: expect.stringMatching(warning), json: { calls } });
    expect(desk.contents()).toEqual(['Re: a', 'Re: b', 'Re: c']);
  });

  test('gives the answers of a fresh run, though the clock has gone back', async () => {
    desk.model.reply(says('New'));
    await runAfter('const { now } = Date; Date.now = () => now() - 3_600_000;', '--fresh');
    await desk.run();
    expect([desk.contents(), desk.asked().length]).toEqual([['New', 'New', 'New'], 6]);
  });
});

test('the answers of a run that was suspended and overtaken are not bought again', async () => {
  const texts = numbered(20);
  desk.rows(texts);
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  desk.model.reply(async (request) => (promptOf(request) === 'other' ? echo(request) : held.then(() => echo(request))));
  const { child, finished } = desk.start();
  await until(() => desk.asked().length === 20);
  child.kill('SIGSTOP');
  // Lets its lease run out now.
  const lock = stateFile(/lock.\d+$/);
  writeFileSync(lock, readFileSync(lock, 'utf8').replace(/"until":\d+/, '"until":0'));
  desk.write('other.csv', 'text\nother');
  await desk.command('other.csv', '--properties', 'p.json', '--out', 'other.jsonl').finished;
  release();
  child.kill('SIGCONT');
  await finished;
  expect((await desk.run()).json).toMatchObject({ succeeded: 20, reused: 20 });
});

test('a full disk stops the sending at once, and no answer is lost if space is freed', async () => {
  desk.rows(numbered(300));
  const { stderr, status } = await runAfter(
    `const files = require('node:fs/promises');
    const { writeFile } = files;
    let until;
    files.writeFile = (path, ...rest) => {
      if (path.includes('answers')) until ??= Date.now() + 2000;
      return Date.now() < until ? Promise.reject(Object.assign(new Error(), { code: 'ENOSPC' })) : writeFile(path, ...rest);
    };
    require('node:module').syncBuiltinESMExports();`,
    '--rpm',
    '9000',
  );
  expect(stderr).toMatch(/^Nothing is sent until .*The disk that holds \S+ is full/);
  expect([status, desk.asked().length]).toEqual([0, 300]);
});

test('results that were private stay so', async () => {
  desk.rows(['a']);
  await desk.run();
  const files = ['out.flat.jsonl', 'out.report.html'].map((name) => join(desk.folder, name));
  for (const file of files) chmodSync(file, 0o600);
  await desk.run();
  expect(files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
});

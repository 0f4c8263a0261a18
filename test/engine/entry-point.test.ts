import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { complete, runBatch, UserError } from 'cdk-chat-completions/engine';
import { echo, numbered, promptOf, useBatch } from '../support/batch';
import { fails, says } from '../support/fake-model';

const desk = useBatch();
const KEY = 'sk-marked-0123456789abcdef';
const properties = { Model: 'gpt-4o-mini', MaxTokens: 20, Messages: [{ role: 'user', content: '{{ text }}' }] };
const endpoint = () => ({ baseUrl: desk.model.baseUrl, apiKey: KEY });
const state = () => join(desk.folder, '.chat-completions');
const one = (more = {}) => complete({ endpoint: endpoint(), properties, ...more });
const many = (rows, more = {}) => runBatch({ endpoint: endpoint(), properties, rows, state: state(), ...more });
const rowsOf = (texts) => texts.map((text) => ({ text }));
const read = ({ results }) => Readable.from(results).toArray();

describe('complete', () => {
  test('gives the answer and its cost, after a retry, and takes no text for a template', async () => {
    desk.model.reply(fails(500), says('{"ok":true}'));
    expect(await one()).toMatchObject({ content: '{"ok":true}', json: { ok: true }, usd: expect.closeTo(4.8e-6, 9) });
    expect(desk.model.requests[1]).toMatchObject({ headers: { authorization: `Bearer ${KEY}` } });
    expect(desk.asked()).toEqual(['{{ text }}', '{{ text }}']);
  });

  test.each([
    ['unauthorized', {}, fails(401, { message: `Wrong key ${KEY}` })],
    ['timed_out', { timeoutSeconds: 0.2 }, { hang: true }],
    ['invalid_properties', { properties: { ...properties, Temperature: 9 } }, echo],
    ['invalid_options', { endpoint: { server: 'azure' } }, echo],
    ['invalid_options', { timeout: 5 }, echo],
  ])('throws an error with the code %s', async (code, options, reply) => {
    desk.model.reply(reply);
    const error = await one(options).catch((thrown) => thrown);
    expect([error instanceof UserError, error.code, error.message.includes(KEY)]).toEqual([true, code, false]);
  });

  test('gives up a call when its signal aborts', async () => {
    desk.model.reply({ hang: true });
    await expect(one({ signal: AbortSignal.timeout(200) })).rejects.toMatchObject({ code: 'aborted' });
  });
});

describe('runBatch', () => {
  test('takes a path, an array or an async iterable, and buys each answer once, as the command does', async () => {
    const texts = ['a', 'b\u2028"c"'.replaceAll('"', "'")];
    desk.rows(texts);
    for (const rows of [rowsOf(texts), Readable.from(rowsOf(texts)), join(desk.folder, 'in.csv')]) {
      const batch = await many(rows);
      expect(batch.summary).toMatchObject({ status: 'succeeded', rows: 2 });
      expect(await read(batch)).toMatchObject(texts.map((text, row) => ({ id: `${row + 1}`, content: `Re: ${text}` })));
    }
    await desk.run();
    expect(desk.asked()).toHaveLength(2);
  });

  test('stores no key', async () => {
    await many(rowsOf(['a']), { endpoint: { ...endpoint(), secretHeaders: { 'x-team': `team-${KEY}` } } });
    expect(desk.model.requests[0].headers['x-team']).toBe(`team-${KEY}`);
    const files = readdirSync(state(), { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(files.map(({ parentPath, name }) => readFileSync(join(parentPath, name))).join()).not.toContain(KEY);
  });

  test('keeps a budget over its resumes, and reports progress', async () => {
    const onProgress = jest.fn();
    const { summary } = await many(rowsOf(numbered(100)), { budget: { tokens: 500 }, onProgress });
    await many(rowsOf(numbered(100)), { budget: { tokens: 500 } });
    expect(summary).toMatchObject({ status: 'over_budget', succeeded: desk.asked().length });
    expect(onProgress).toHaveBeenLastCalledWith({ rows: 100, done: summary.succeeded, failed: 0, usd: summary.usd });
  });

  test('stops at its signal, with a result for every row', async () => {
    const stop = new AbortController();
    desk.model.reply((request) => {
      if (promptOf(request) === 'row 5') stop.abort();
      return echo(request);
    });
    const batch = await many(rowsOf(numbered(3000)), { signal: stop.signal });
    expect(batch.summary).toMatchObject({ status: 'stopped', succeeded: desk.asked().length });
    expect(await read(batch)).toHaveLength(3000);
  });

  test.each([
    ['invalid_options', rowsOf(['a']), { budgetUsd: 1 }, /budgetUsd/],
    ['invalid_rows', [{ text: 'a' }, { txet: 'b' }], {}, /line 2/],
  ])('sends nothing after %s', async (code, rows, options, message) => {
    await expect(many(rows, options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
    expect(desk.asked()).toEqual([]);
  });
});

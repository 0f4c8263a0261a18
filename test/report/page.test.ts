import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { batchSpec } from '../../cli/commands/batch';
import { localDataset } from '../../core/datasets/local';
import { runLocally } from '../../core/engine/local/run-locally';
import { reportPage } from '../../core/results/report/page';
import { FolderStore } from '../../core/storage/folder-store';
import { numbered, promptOf, useBatch } from '../support/batch';
import { says } from '../support/fake-model';
import { dataOf, HOSTILE, judging } from './support';

const desk = useBatch();
const page = () => desk.read('out.report.html') as string;
const report = () => dataOf(page());

test('batch writes a report beside the results, and names it', async () => {
  desk.rows(['one', 'two']);
  const { json } = await desk.run();
  expect(json.files.report).toBe('out.report.html');
  expect(report()).toMatchObject({
    title: 'in.csv',
    status: 'succeeded',
    rows: [
      { id: '1', prompt: [{ role: 'user', text: 'one' }], answer: 'Re: one' },
      { id: '2', prompt: [{ role: 'user', text: 'two' }], answer: 'Re: two' },
    ],
  });
});

test('a report that cannot be written costs neither the results nor the exit status', async () => {
  desk.rows(['one']);
  mkdirSync(join(desk.folder, 'out.report.html'));
  const { status, stderr, json } = await desk.run();
  expect([status, json.files.report, desk.contents()]).toEqual([0, undefined, ['Re: one']]);
  expect(stderr).toContain('the report out.report.html is not');
});

test('the page refers to nothing outside itself, and its policy forbids it to', async () => {
  desk.rows(['one']);
  await desk.run();
  const markup = page().replace(/<script>.*<\/script>/s, '');
  expect(markup.match(/\b(src|href)=\S+|url\(|@import/g)).toEqual(['href="data:,">']);
  expect(markup).toMatch(/Content-Security-Policy" content="default-src 'none'; script-src 'sha256-[^' ]+';/);
});

test('markup in a prompt, an answer or an error stays data', async () => {
  desk.model.reply(judging);
  desk.rows([HOSTILE, `bad ${HOSTILE}`]);
  await desk.run();
  expect(page()).not.toContain('<img');
  expect(report().rows[0].prompt[0].text).toBe(HOSTILE);
});

test('a run of thousands is listed whole, with its instructions held once', async () => {
  const instructions = 'Answer with care. '.repeat(50);
  desk.properties({ Messages: [{ role: 'user', content: `${instructions}{{ text }}` }] });
  desk.rows(numbered(2500));
  await desk.run();
  const { rows, openings } = report();
  expect(rows.map(({ prompt: [{ text }] }) => openings[0] + text)).toEqual(
    numbered(2500).map((row) => instructions + row),
  );
  expect(rows[7].prompt).toEqual([{ role: 'user', text: '7', hasOpening: true }]);
});

test('past 20,000 rows the table is a sample with every failed and rejected row, and counts stay exact', async () => {
  desk.properties({ Temperature: 0, MaxTokens: 4000 });
  desk.model.reply(judging);
  const texts = numbered(21_000).map((_, row) => (row % 700 === 5 ? `bad ${row}` : row % 10 === 3 ? 'no' : 'yes'));
  desk.rows(texts);
  await desk.run('--expect', 'ok=true');
  const { rows, fields } = report();
  const withStatus = (wanted) => rows.filter(({ status }) => status === wanted);
  expect(withStatus('failed').map(({ prompt }) => prompt[0].text)).toEqual(
    texts.filter((text) => text.startsWith('bad')),
  );
  expect(withStatus('rejected')).toHaveLength(2100);
  expect(withStatus('answered').length).toBeLessThan(700);
  expect(Number(withStatus('answered').at(-1).id)).toBeGreaterThan(20_900);
  expect(fields[0].values).toEqual([
    { value: 'true', count: 18_870 },
    { value: 'false', count: 2100 },
  ]);
});

test('texts are cut only when the page is full, and then only the longest', async () => {
  const long = 'word '.repeat(60_000);
  desk.model.reply((request) => says(promptOf(request) === 'row 0' ? long.slice(0, 50_000) : long));
  desk.rows(numbered(60));
  await desk.run();
  const [first, second] = report().rows;
  expect(first.answer).toHaveLength(50_000);
  expect(second.answer).toMatch(/cut to fit this page]$/);
  expect(page().length).toBeLessThan(8_500_000);
});

test('fields show their values or a histogram, with numbers in order, and free text shows nothing', async () => {
  desk.model.reply((request) => {
    const row = Number(promptOf(request).slice(4));
    const texts = { reason: `Because ${row}`, note: `It reads like case ${row % 15}` };
    return says(JSON.stringify({ ...texts, tags: [{ even: row % 2 === 0 }], stars: row < 30 ? 10 : 9, score: row }));
  });
  desk.rows(numbered(39));
  await desk.run();
  expect(report().fields).toMatchObject([
    {
      name: 'tags[].even',
      values: [
        { value: 'true', count: 20 },
        { value: 'false', count: 19 },
      ],
    },
    {
      name: 'stars',
      values: [
        { value: 9, count: 9 },
        { value: 10, count: 30 },
      ],
    },
    {
      name: 'score',
      measure: { min: 0, median: 19, max: 38, bins: [5, 5, 5, 5, 5, 5, 5, 4].map((count) => ({ count })) },
    },
  ]);
});

test('cached input tokens count for the run that bought them', async () => {
  const usage = { prompt_tokens: 12, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 8 } };
  desk.model.reply(says('ok', { usage }));
  desk.rows(['one', 'two']);
  const { stdout } = await desk.command('in.csv', '--properties', 'p.json', '--out', 'out.csv').finished;
  expect([stdout, report().totals.cachedTokens]).toEqual([expect.stringContaining('24 in (16 cached)'), 16]);
  expect((await desk.run()).json.cachedTokens).toBe(0);
});

test.each([
  ['failed', undefined],
  ['rejected', { count: 1 }],
])('without showText, the page of a %s run holds none of its text', async (status, tolerance) => {
  desk.model.reply(judging);
  desk.rows(['SECRET', 'SECRET', 'SECRET', 'no SECRET', 'bad SECRET']);
  const pages: string[] = [];
  const store = new FolderStore(join(desk.folder, 'state'));
  const flags: any = {
    baseUrl: desk.model.baseUrl,
    properties: join(desk.folder, 'p.json'),
    carry: ['text'],
    expect: { echo: 'SECRET{{ text | slice: 99 }}' },
    tolerate: tolerance,
    timeout: 30,
  };
  const places = { results: { store, key: 'out.csv' }, failed: { store, key: 'failed.csv' } };
  await runLocally(
    { spec: batchSpec(flags), hasDataset: true },
    {
      store,
      openDataset: () => localDataset(join(desk.folder, 'in.csv')),
      readSecret: async () => 'sk-test',
      output: { format: 'csv', part: async () => places },
      async onFinished(...run) {
        for (const showText of [true, false])
          pages.push(await reportPage(...run, { title: 'Job', attempt: 1, showText }));
      },
    },
  );
  const [withText, without] = pages;
  expect(withText).toContain('SECRET');
  expect(without).not.toContain('SECRET');
  expect(dataOf(without)).toMatchObject({
    status,
    errors: [{ code: 'bad_request', examples: [{ id: '5' }] }],
    expectations: [{ passed: 3 }],
    scores: [{ field: 'echo', correct: 3, answers: 4, classes: [] }],
    rows: ['answered', 'answered', 'answered', 'rejected', 'failed'].map((each) => ({ status: each })),
  });
});

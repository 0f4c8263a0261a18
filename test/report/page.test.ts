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

test('a long run is sampled from start to end, with its rare failed and rejected rows', async () => {
  // Without an output cap, chunks are sized for long answers, which makes many of them.
  desk.properties({ MaxTokens: 16_000 });
  desk.model.reply(judging);
  desk.rows(numbered(6000).with(1000, 'bad one').with(1700, 'no one'));
  await desk.run('--expect', 'ok=true');
  const { rows } = report();
  const withStatus = (wanted) => rows.filter(({ status }) => status === wanted).map(({ id }) => Number(id));
  expect([withStatus('failed'), withStatus('rejected')]).toEqual([[1001], [1701]]);
  expect(rows.length).toBeLessThan(700);
  expect(withStatus('answered').at(0)).toBeLessThan(100);
  expect(withStatus('answered').at(-1)).toBeGreaterThan(5900);
  for (const { id, prompt, answer } of rows.filter(({ status }) => status === 'answered')) {
    expect([prompt[0].text, JSON.parse(answer).echo]).toEqual([`row ${id - 1}`, `row ${id - 1}`]);
  }
});

test('long answers are cut, so that the page stays small', async () => {
  desk.model.reply(says('word '.repeat(60_000)));
  desk.rows(numbered(60));
  await desk.run();
  expect(report().rows).toHaveLength(60);
  expect(page().length).toBeLessThan(1_000_000);
});

test('fields show their commonest values or a histogram, and free text shows nothing', async () => {
  desk.model.reply((request) => {
    const row = Number(promptOf(request).slice(4));
    return says(JSON.stringify({ reason: `Because ${row}`, tags: [{ even: row % 2 === 0 }], score: row }));
  });
  desk.rows(numbered(9));
  await desk.run();
  const bins = Array.from({ length: 9 }, (_, value) => ({ value, count: 1 }));
  expect(report().fields).toEqual([
    {
      name: 'tags[].even',
      count: 9,
      distinct: 2,
      commonest: [
        { value: 'true', count: 5 },
        { value: 'false', count: 4 },
      ],
    },
    { name: 'score', count: 9, min: 0, median: 4, max: 8, bins },
  ]);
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
    expect: { echo: 'SECRET' },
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
    rows: ['answered', 'answered', 'answered', 'rejected', 'failed'].map((each) => ({ status: each })),
  });
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Attachment, Dataset, DatasetFormat, ModelEndpoint, Tolerance } from 'cdk-chat-completions';
import { numbered } from '../support/batch';
import { says } from '../support/fake-model';
import { tickets, useJobs } from '../support/jobs';
import { imageOf, PDF, png } from '../support/media';
import { scratchFolder } from '../support/scratch';
import { asking } from '../support/world';

const jobs = useJobs();
const { world } = jobs;
const put = (key, content) => world.cloud.aws.s3.put(`tickets/${key}`, content);
const reading =
  (key, options, more = {}) =>
  (stack) => ({
    dataset: Dataset.fromBucket(tickets(stack), key, options),
    ...more,
  });

test.each([
  ['a.csv', Buffer.from('text\ncaf\xe9', 'latin1'), { encoding: 'windows-1252' }, 'café'],
  ['a.json', '{"data":[{"text":"a"}]}', { records: 'data' }, 'a'],
  ['a.txt', 'a', { format: DatasetFormat.LINES }, 'a'],
  [
    'a.xlsx',
    readFileSync(join(__dirname, '../datasets/fixtures/pandas.xlsx')),
    { sheet: '1' },
    expect.stringContaining('007'),
  ],
])('a job reads %s with its options', async (name, content, options, text) => {
  await jobs.deploy(reading('open/', options));
  put(`open/${name}`, content);
  await jobs.run();
  expect(jobs.asked()[0]).toEqual(text);
});

test('a job attaches what is beside its dataset or under its root, and nothing else', async () => {
  const more = { properties: asking('{{ text | attach }}'), tolerance: Tolerance.rows(5), limits: { concurrency: 1 } };
  await jobs.deploy(reading('open/a.csv', { attachmentRoot: 'photos/' }, more));
  for (const key of ['open/a.png', 'open/sub/b.png', 'photos/c.png', 'private/d.png']) put(key, png(key));
  const outside = [
    '../private/d.png',
    's3://tickets/private/d.png',
    's3://tickets/open/../private/d.png',
    's3://other/open/a.png',
  ];
  jobs.rows(['a.png', 's3://tickets/open/sub/b.png', 'c.png', ...outside, 'none.png']);
  await jobs.run();
  expect(jobs.asked()).toEqual(['open/a.png', 'open/sub/b.png', 'photos/c.png'].map((key) => [imageOf(png(key))]));
  expect(
    jobs
      .results()
      .slice(3)
      .map(({ error }) => /outside|not a file/.exec(error)?.[0]),
  ).toEqual([...outside.map(() => 'outside'), 'not a file']);
});

test('one object of a prefix is attached by its own path', async () => {
  await jobs.deploy({ properties: asking('{{ path | attach }}') });
  put('open/sub/a.png', png('a'));
  await jobs.run({ key: 'open/sub/a.png' });
  expect(jobs.asked()).toEqual([[imageOf(png('a'))]]);
});

test('ids and carried columns are followed across pauses', async () => {
  await jobs.deploy({ properties: asking('{{ text }}'), carry: ['*'], limits: { concurrency: 50 } });
  const rows: object[] = numbered(6000).map((text, id) => ({ id, text, ...(id === 0 && { early: 1 }) }));
  const write = (last) => put('open/a.jsonl', [...rows, last].map((row) => JSON.stringify(row)).join('\n'));
  world.cloud.lambda.timeoutMs = 5000;
  world.cloud.aws.intercept = ({ method, url }) =>
    method === 'PUT' && /\/rows\/000000/.test(url) && new Promise((resolve) => setTimeout(resolve, 2600));
  write({ id: 0, text: 'again' });
  expect((await jobs.run()).cause).toContain('line 6001: An earlier row has the same id');
  expect(jobs.asked()).toEqual([]);
  expect([...world.cloud.aws.s3.objects.keys()].join()).toContain('/reused/ids-');
  write({ id: 'last', text: 'z', late: 2 });
  await jobs.run();
  expect(jobs.results().at(-1)).toMatchObject({ id: 'last', early: null, late: 2 });
});

describe('synth', () => {
  const folder = scratchFolder({ 'a.jsonl': '{"text":"a"}', 'a.png': png('a'), 'a.pdf': PDF });
  const asset = (options?) => Dataset.fromAsset(join(folder, 'a.jsonl'), options);

  test.each([
    [{ properties: asking('Classify {text}') }, 'Write {text} as {{ text }}'],
    [{ dataset: asset({ encoding: 'ansi' }) }, 'encoding: "ansi" is not known'],
    [{ dataset: asset({ sheet: 'March' }) }, 'applies to xlsx'],
    [{ dataset: asset({ attachmentRoot: 'photos/' }) }, 'use Dataset.fromBucket'],
    [{ dataset: asset(), properties: asking('{{ text }}{{ note }}') }, 'There is no field "note"'],
  ])('refuses %#', async (props, message) => {
    await expect(jobs.deploy(props)).rejects.toThrow(message);
  });

  test('takes an asset that lacks an optional name', async () => {
    await jobs.deploy({ dataset: asset(), properties: asking('{{ text }}{{ note | default: "-" }}') });
    await jobs.run();
    expect(jobs.asked()).toEqual(['a-']);
  });

  test('a ChatCompletion attaches a local file, where its endpoint takes that kind', async () => {
    const showing = (name) => asking([{ type: 'text', text: 'What is it?' }, Attachment.fromFile(join(folder, name))]);
    world.model.reply(says('A cat'));
    await world.deploy({ properties: showing('a.png') });
    expect(jobs.asked()[0][1]).toEqual(imageOf(png('a')));
    const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://api.anthropic.com/v1' });
    expect(() => world.deploy({ endpoint, properties: showing('a.pdf') })).toThrow('Anthropic takes no PDF');
  });
});

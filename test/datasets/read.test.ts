import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { checkHeader } from '../../core/datasets/header';
import { localDataset } from '../../core/datasets/local';
import { fileOf, fixture, read, rowsOf, userError } from './support';

const scratch = mkdtempSync(join(tmpdir(), 'datasets-'));
afterAll(() => rmSync(scratch, { recursive: true }));

function folderOf(contents) {
  const folder = mkdtempSync(join(scratch, 'folder-'));
  for (const [name, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

async function readFolder(contents, options = {}) {
  const { files, folder } = await localDataset(folderOf(contents));
  return rowsOf(files, { folder, ...options });
}

describe('a folder', () => {
  test('of parts is read in order, without its clutter', async () => {
    const parts = { 'b.csv.gz': gzipSync('x,n\n,2'), 'a.csv': 'n\n1', 'c.csv': '' };
    const rows = await readFolder({ ...parts, _SUCCESS: '', '.a.csv.crc': 'x', '_temporary/d.csv': 'n\n9' });
    expect(rows.map((row) => `${row.file} ${row.values.n}`)).toEqual(['a.csv 1', 'b.csv.gz 2']);
  });

  test('of documents has a row for each', async () => {
    const rows = await readFolder({ 'sub/b.txt': '\uFEFFtwo\r\n', '_index.md': '1', '.git/HEAD': 'x' });
    expect(rows.map((row) => row.values)).toEqual([
      { name: '_index.md', path: '_index.md', text: '1' },
      { name: 'b.txt', path: 'sub/b.txt', text: 'two\r\n' },
    ]);
  });

  test('fails only the documents that are not text or are too large', async () => {
    const big = gzipSync(Buffer.alloc(11 * 1024 ** 2, 'a'));
    const rows = await readFolder({ 'a.txt': '%PDF-1.7', 'b.txt.gz': big, 'c.txt': 'fine' });
    expect(rows).toMatchObject([
      { error: expect.stringContaining('PDF') },
      { error: expect.stringContaining('10 MB') },
      { values: { text: 'fine' } },
    ]);
  });

  test('of documents names its columns when another is needed', async () => {
    const reading = readFolder({ 'a.md': 'a' }, { columns: ['body'] });
    await expect(reading).rejects.toEqual(userError(/"name", "path", "text"/));
  });

  test('with mixed files asks for the format', async () => {
    await expect(readFolder({ 'a.csv': '', 'b.md': '' })).rejects.toEqual(userError(/a.csv and b.md. Set its format/));
  });

  test.each([
    ['csv', { 'a.csv': 'n\n1', 'b.md': 'n\n2' }, ['a.csv']],
    ['csv', { '0001_part': 'n\n1' }, ['0001_part']],
    ['documents', { 'a.csv': 'n\n1', 'b.md': 'x' }, ['a.csv', 'b.md']],
  ])('read as %s picks from %j', async (format, contents, expected) => {
    expect((await readFolder(contents, { format })).map((row) => row.file)).toEqual(expected);
  });
});

describe('a partition', () => {
  test.each([
    ['csv', 'text,Year\na,own'],
    ['jsonl', '{"text":"a","Year":"own"}'],
  ])('of %s files gives columns, unless the file has them', async (extension, content) => {
    const name = `Lang=d%2Fe/year=2024/day=__HIVE_DEFAULT_PARTITION__/a=b.${extension}`;
    const [row] = await readFolder({ [name]: content }, { columns: ['text', 'lang', 'year', 'day'] });
    expect(row.values).toEqual({ text: 'a', lang: 'd/e', Lang: 'd/e', year: 'own', Year: 'own', day: null });
  });

  test('of Parquet files gives columns', async () => {
    const content = fixture('images.parquet');
    const [row] = await readFolder({ 'lang=de/0.parquet': content }, { columns: ['id', 'lang'] });
    expect(row.values).toEqual({ id: 3, lang: 'de' });
  });
});

test.each([
  ['Delta Lake', '_delta_log/00000000000000000000.json'],
  ['Apache Hudi', 'trips/.hoodie/hoodie.properties'],
  ['Apache Iceberg', 'metadata/00001-6f1c-4d.metadata.json'],
])('a table in the %s format is refused', async (name, log) => {
  for (const format of ['parquet', undefined]) {
    const reading = readFolder({ 'part-0.parquet': 'x', [log]: '{}' }, { format });
    await expect(reading).rejects.toEqual(userError(new RegExp(`${name}.*Export`)));
  }
});

test('files of JSON with no extension need a format', async () => {
  const contents = { '2024/stream-1-2024-01-01.gz': gzipSync('{"text":"a"}{"text":"b"}') };
  await expect(readFolder(contents, { columns: ['text'] })).rejects.toEqual(userError(/format: "json".*"documents"/));
  expect(await readFolder(contents, { format: 'json' })).toHaveLength(2);
  expect(await readFolder(contents, { format: 'documents' })).toHaveLength(1);
});

test.each([
  { 'a.csv': 'n,m\n1,"a\nb"\n,\nbad\n', 'b.csv': 'n\n3\n4' },
  { 'a.jsonl': '{"n":1}\n\nbad', 'b.jsonl': '{"n":3}\n{"n":4}' },
  { 'a.json': '[{"n":1},2]', 'b.json': '[{"n":3},{"n":4}]' },
  { 'a.md': '1', 'b.md': '2', 'c.md': '3', 'd.md': '4' },
])('skipping resumes at any row of %j', async (contents) => {
  const all = await readFolder(contents);
  expect(all).toHaveLength(4);
  for (const skipRows of [1, 2, 3, 4]) expect(await readFolder(contents, { skipRows })).toEqual(all.slice(skipRows));
});

describe('a refusal names the cause for', () => {
  test('a missing path', async () => {
    await expect(localDataset(join(scratch, 'no.csv'))).rejects.toEqual(userError(/no.csv does not exist/));
  });

  test('an unknown extension', async () => {
    await expect(read('a.txt', 'a')).rejects.toEqual(userError(/a.txt.*format: "lines"/));
  });

  test('a cut gzip', async () => {
    await expect(read('a.csv.gz', gzipSync('n\n1\n').subarray(0, -4))).rejects.toEqual(userError(/cut short/));
  });

  test('over 20 GB', async () => {
    await expect(rowsOf([{ name: 'a.csv', size: 20 * 1024 ** 3 + 1 }])).rejects.toEqual(userError(/20 GB/));
  });

  test('over 100,000 documents', async () => {
    const files = Array(100_001).fill({ name: 'a.md', size: 1 });
    await expect(rowsOf(files, { folder: true })).rejects.toEqual(userError(/100,000 documents/));
  });

  test.each(['a.csv.gz', 'a.jsonl.gz', 'a.json.gz'])('endless blank lines in %s', async (name) => {
    const content = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1024 ** 2, '\n'))));
    await expect(read(name, content)).rejects.toEqual(userError(/2,000,000 lines.*blank lines/));
  });

  test('a row that never ends after gunzip', async () => {
    const content = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1024 ** 2, 'a'))));
    await expect(read('a.jsonl.gz', content)).rejects.toEqual(userError(/line 1: .*not ended after 50 MB/));
  });
});

test.each(['a.csv', 'a.csv.gz', 'a.parquet', 'a.md'])(
  'a failed download of %s is not blamed on the user',
  async (name) => {
    const outage = new Error('connection reset');
    const file = {
      ...fileOf(name, 'some bytes'),
      stream: () => ({ [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(outage) }) }),
    };
    await expect(rowsOf([file], { folder: true })).rejects.toBe(outage);
  },
);

describe('the check at synth', () => {
  const check =
    (name, content, { format, ...options }: any = {}) =>
    () =>
      checkHeader(join(folderOf({ [name]: content }), name), ['text'], format, options);

  test.each([
    ['a.csv', Buffer.from('caf\xe9,text\n1,a', 'latin1'), { encoding: 'windows-1252' }],
    ['a.csv', '"a \\"b\\"",text\n1,a', { escape: 'backslash' }],
    ['a.json', '{"data":[{"text":"a"}]}', { records: 'data' }],
    ['a.jsonl', '{"id":1}', { nullableColumns: ['text'] }],
    ['a.csv', 'a\nb', { format: 'lines' }],
  ])('passes %s only with its option', (name, content, options) => {
    expect(check(name, content)).toThrow(userError(/line 1/));
    expect(check(name, content, options)).not.toThrow();
  });

  test("refuses another format's option", () => {
    expect(check('a.xlsx', 'PK', { escape: 'none' })).toThrow(userError(/applies to csv, tsv/));
  });

  test.each([
    ['a.csv', 'id,body\n1,a'],
    ['a.tsv.gz', gzipSync(`id\tbody\n${'1\ta\n'.repeat(100_000)}`)],
    ['a.jsonl', '{"id":1,"body":"a"}'],
  ])('names the columns that %s has', (name, content) => {
    expect(check(name, content)).toThrow(userError(/"text".*"id", "body"/));
  });

  test.each([
    ['a title', 'a.csv', 'Tickets\nid;Text\n1;a'],
    ['a value that runs past the sample', 'a.csv', `id,text\n1,"${'é\n'.repeat(100_000)}"`],
    ['one bad row', 'a.jsonl', '{}\n{"text":"a"}'],
  ])('passes a file with %s', (_, name, content) => {
    expect(check(name, content)).not.toThrow();
  });
});

test('the row after the ten millionth is refused', async () => {
  const readLast = (count) => rowsOf([fileOf('a.jsonl', '{}\n'.repeat(count))], { skipRows: 9_999_999 });
  await expect(readLast(10_000_001)).rejects.toEqual(userError(/10,000,000 rows/));
});

import { join } from 'node:path';
import { localDataset } from '../../core/datasets/local';
import { AttachmentPart, Bytes } from '../../core/request/templates/attachments';
import { PromptTemplate } from '../../core/request/templates/template';
import { read, rowsOf, userError } from './support';

async function readFixture(name, options = {}) {
  const { files } = await localDataset(join(__dirname, 'fixtures', name));
  return rowsOf(files, options);
}

test('every type becomes JSON with nothing lost', async () => {
  const [filled, empty] = await readFixture('types.parquet');
  expect(filled.values).toEqual({
    text: '007 é\\',
    small: 42,
    big: '9223372036854775807',
    unsigned: '18446744073709551615',
    price: '1.10',
    wide: '-12345678901234567890.000001',
    float: 0.1,
    nan: 'NaN',
    flag: true,
    day: '2024-02-29',
    clock: '09:30:00.250',
    instant: '2023-11-14T22:13:20.123456789Z',
    local: '1969-12-31T23:59:59.999999',
    order: { prices: ['-0.05', null], by_tax: { vat: '2.00' }, id: 7 },
  });
  expect(new Set(Object.values(empty.values))).toEqual(new Set([null]));
});

test.each([0, 1, 2, 3, 5])('only the needed columns are read, after skipping %i rows', async (skipRows) => {
  const all = [1, 2, 3, 4, 5].map((n) => ({ file: 'groups.parquet', line: n, values: { n } }));
  expect(await readFixture('groups.parquet', { columns: ['n'], skipRows })).toEqual(all.slice(skipRows));
});

test('binary values are bytes, unless they are text', async () => {
  const rows = await readFixture('groups.parquet', { columns: ['blob'] });
  expect(rows.map((row) => row.values.blob)).toEqual(['a', Bytes.of(255), 'c', 'd', 'e']);
});

test("Hugging Face's files can be attached", async () => {
  const template = new PromptTemplate([{ content: '{{ image | attach }}' }], 'messages');
  const rows = await readFixture('images.parquet', { columns: ['image'] });
  expect(rows.flatMap((row) => template.render(row.values)[0].content)).toEqual([
    new AttachmentPart(new Bytes(Buffer.from('\x89PNG', 'latin1')), 'a.png'),
    new AttachmentPart(new Bytes(Buffer.from('%PDF-1.4'))),
    new AttachmentPart('c.png'),
  ]);
});

test('an optional column is read if the file has it', async () => {
  const [row] = await readFixture('images.parquet', { columns: [], optionalColumns: ['id', 'note'] });
  expect(row.values).toEqual({ id: 3 });
});

test('all columns come with their types', async () => {
  const found = [];
  const onColumn = ({ name, type }) => found.push(`${name} ${type}`);
  const [row] = await readFixture('types.parquet', { columns: ['text'], allColumns: true, onColumn });
  expect(Object.keys(row.values)).toHaveLength(14);
  expect(found.join(', ')).toBe(
    'text string, small integer, big integer, unsigned integer, price decimal, wide decimal, float number, ' +
      'nan number, flag boolean, day date, clock time, instant timestamp, local timestamp, order json',
  );
});

test('a missing column names those that exist', async () => {
  await expect(readFixture('groups.parquet', { columns: ['text'] })).rejects.toEqual(userError(/"N", "blob"/));
});

test('a file that is not Parquet is refused', async () => {
  await expect(read('a.parquet', 'id,text\n1,a')).rejects.toEqual(userError(/a.parquet cannot be read as Parquet/));
});

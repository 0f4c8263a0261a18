import { join } from 'node:path';
import { localDataset } from '../../core/datasets/local';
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

test('a row with bytes that are not text fails alone', async () => {
  const rows = await readFixture('groups.parquet', { columns: ['blob'] });
  expect(rows.map((row) => row.values?.blob ?? row.error)).toEqual([
    'a',
    expect.stringMatching(/"blob".*UTF-8/),
    'c',
    'd',
    'e',
  ]);
});

test('a missing column names those that exist', async () => {
  await expect(readFixture('groups.parquet', { columns: ['text'] })).rejects.toEqual(userError(/"N", "blob"/));
});

test('a file that is not Parquet is refused', async () => {
  await expect(read('a.parquet', 'id,text\n1,a')).rejects.toEqual(userError(/a.parquet cannot be read as Parquet/));
});

import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { fileOf, read, rowsOf, userError, valuesOf } from './support';

const TABLE = 'id,text\n007,"é, ""so"""\n';
const utf16 = () => Buffer.from(`\uFEFF${TABLE}`, 'utf16le');

test.each([
  ['commas', 'a.csv', TABLE],
  ['semicolons', 'a.csv', 'id;text\r\n007;"é, ""so"""'],
  ['tabs and no quoting', 'a.TSV', 'id\ttext\n007\té, "so"\n'],
  ['bars', 'a.csv', 'id|text\r007|é, "so"\r'],
  ['a byte-order mark', 'a.csv', '\uFEFF"id","text"\n007,"é, ""so"""'],
  ['UTF-16LE', 'a.csv', utf16()],
  ['UTF-16BE', 'a.csv', utf16().swap16()],
  ['gzip', 'a.csv.GZ', gzipSync(TABLE)],
  ['blank rows', 'a.csv', `\n,\n${TABLE}\n , \n,,,\n`],
  ['title rows', 'a.csv', `Tickets,\nExported today,\n\n${TABLE}`],
  ["Excel's separator line", 'a.csv', 'sep=;\nid;text\n007;é, "so"'],
  ['unnamed columns', 'a.csv', ',id,text,,\n0,007,"é, ""so""",,'],
  ['a repeated header', 'a.csv', `${TABLE}\uFEFFid,text\n`],
])('a table with %s is read, however its bytes arrive', async (_, name, content) => {
  for (const chunkSize of [1, 1000]) {
    const rows = await rowsOf([fileOf(name, content, chunkSize)], { columns: ['id', 'text'] });
    expect(rows.map((row) => row.values)).toEqual([{ id: '007', text: 'é, "so"' }]);
  }
});

test('any values come back exactly, each row with the line that an editor shows', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a0 ,;\t"\\\r\né😀\uFFFD') });
  const table = fc.array(cell, { maxLength: 70, size: 'max' });
  const property = fc.asyncProperty(
    table,
    fc.constantFrom(',', ';', '\t'),
    fc.constantFrom('\n', '\r\n', '\r'),
    fc.integer({ min: 1, max: 200 }),
    async (cells, separator, end, chunkSize) => {
      // In TSV, a value whose lines look like rows is refused as ambiguous.
      fc.pre(separator !== '\t' || !cells.some((text) => /[\r\n].*\t/.test(text)));
      let content = `id${separator}text${end}`;
      const expected = cells.map((text, id) => {
        const line = content.split(/\r\n|\r|\n/).length;
        content += `${id}${separator}"${text.replaceAll('"', '""')}"${end}`;
        return { file: 'a.csv', line, values: { id: String(id), text } };
      });
      expect(await rowsOf([fileOf('a.csv', content, chunkSize)], { columns: ['text'] })).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a header matches despite letter case and stray spaces', async () => {
  const [values] = await valuesOf('a.csv', ' ID ,"First\nName"\n1,Ann', ['id', 'first name']);
  expect(values).toMatchObject({ id: '1', 'first name': 'Ann' });
});

test('an exact spelling wins over a loose one', async () => {
  expect(await valuesOf('a.csv', 'Id,id\n1,2', ['id'])).toEqual([{ Id: '1', id: '2' }]);
});

test('a title that reads like a column is not the header', async () => {
  expect(await valuesOf('a.csv', 'Review\nid,review\n1,good', ['review'])).toEqual([{ id: '1', review: 'good' }]);
});

test.each([
  ['a missing column', 'id;body\n1;secret', 'text', /^a.csv, line 1: There is no column "text".*are: "id", "body"\./],
  ['a column that is only a value', 'id,body\n1,text\n2,b', 'text', /no column "text"/],
  ['a column that is only a value after a gap', 'id,body\n\n1,text\n2,b', 'text', /no column "text"/],
  ['a missing column under a title', 'Tickets\n\nid,body\n1,x', 'text', /line 3: .*are: "id", "body"\./],
  ['a missing column over a wide row', 'id,body\n1,secret,x', 'text', /are: "id", "body"\./],
  ['a column named twice', 'text,text\n1,2', 'text', /More than one column is named "text"/],
  ['a dotted column read as a field', 'user.name\nAnn', 'user', /\{\{ \["user.name"\] \}\}/],
  ['a quote left open', 'id,text\n1,a\n2,"b\n3,c\n', 'text', /line 3: A quoted value is not closed/],
  ['a quote left open before another', 'id,text\n2,"b\n3,"c"\n', 'text', /line 2: A quoted value is not closed/],
  ['a quote left open in the header', '"id,text\n1,a\n', 'text', /line 1: A quoted value is not closed/],
  ['a workbook', 'PK\x03\x04rest', 'text', /workbook.*Name it .xlsx/],
  ['UTF-16 with no mark', Buffer.from('text\na', 'utf16le'), 'text', /no byte-order mark/],
  ['gzip with no .gz', gzipSync(TABLE), 'text', /Add .gz/],
])('%s stops the reading', async (_, content, column, message) => {
  await expect(read('a.csv', content, [column])).rejects.toEqual(userError(message));
});

test.each([
  ['too many values', '1,secret,x', /3 values, but the header has 2. Put quotes/],
  ['too few values', 'secret', /1 value, but the header has 2/],
  ['text after a closing quote', '1,"secret" she said', /closing quote/],
  ['invalid UTF-8', '1,secret\xe9', /not valid UTF-8/],
  ['over 10 MB', `1,"${'secret'.repeat(1_800_000)}"`, /larger than 10 MB/],
])('a row with %s fails alone, and is not quoted', async (_, line, message) => {
  const rows = await read('a.csv', Buffer.from(`id,text\n${line}\n2,"b"\n`, 'latin1'), ['text']);
  expect(rows).toEqual([
    { file: 'a.csv', line: 2, error: expect.stringMatching(message) },
    { file: 'a.csv', line: 3, values: { id: '2', text: 'b' } },
  ]);
  expect(rows[0].error).not.toContain('secret');
});

test('a TSV value may begin with a quotation', async () => {
  expect(await valuesOf('a.tsv', 'id\ttext\n1\t"Hi" she said')).toEqual([{ id: '1', text: '"Hi" she said' }]);
});

test('with no columns asked for, the first row with text is the header', async () => {
  expect(await valuesOf('a.csv', ',\nid,text\n1,a')).toEqual([{ id: '1', text: 'a' }]);
});

test('a table of one column may have a title', async () => {
  expect(await valuesOf('a.csv', 'Tickets\n\ntext\na\ntext', ['text'])).toEqual([{ text: 'a' }, { text: 'text' }]);
});

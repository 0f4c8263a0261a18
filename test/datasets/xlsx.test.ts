import { fileOf, fixture, read, rowsOf, userError, valuesOf, zipOf } from './support';

const VALUES = {
  text: ' 007 <é> & "😀"\nnext',
  count: 42,
  price: 1.1,
  flag: true,
  day: '2024-02-29',
  instant: '2024-02-29T09:30:05',
};

const readFixture = (name, options) => rowsOf([fileOf(name, fixture(name))], options);

function workbookOf(rows, styles = '') {
  const relation = (type, target) => `<Relationship Id="${type}" Type="x/${type}" Target="${target}"/>`;
  return zipOf({
    '_rels/.rels': relation('officeDocument', 'xl/workbook.xml'),
    'xl/workbook.xml': '<x:sheet name="Data" r:id="worksheet"/>',
    'xl/_rels/workbook.xml.rels': `<all>${relation('worksheet', '/xl/a.xml')}${relation('styles', 's.xml')}</all>`,
    'xl/s.xml': `<styleSheet>${styles}</styleSheet>`,
    'xl/a.xml': `<sheetData><row><c t="inlineStr"><is><t>text</t></is></c></row>${rows}</sheetData>`,
  });
}

test.each([
  ['openpyxl.xlsx', 4, { clock: '09:30:00', took: '36:00:00', zip: '00501' }],
  ['libreoffice.xlsx', 4, { clock: '09:30:00', took: '36:00:00', zip: '00501', sum: 0.3 }],
  ['pandas.xlsx', 2, {}],
  ['xlsxwriter.xlsx', 3, { rich: 'very bold', escaped: 'a\r_x0041_', formula: 'ab' }],
])('%s gives the values that a spreadsheet shows', async (file, line, more) => {
  const [row] = await readFixture(file, { columns: ['text', 'count'] });
  expect(row).toMatchObject({ file, line, values: { ...VALUES, ...more } });
});

test('an empty cell is null, and skipping resumes at its row', async () => {
  const rows = await readFixture('libreoffice.xlsx', { columns: ['text'], skipRows: 1 });
  expect(rows).toMatchObject([{ line: 5, values: { text: null, count: 7 } }]);
});

test('a needed formula that was never calculated fails its row alone', async () => {
  expect(await readFixture('openpyxl.xlsx', { columns: ['sum'] })).toMatchObject([
    { error: expect.stringMatching(/formula in the column "sum".*save it again/) },
    { values: { sum: null } },
  ]);
});

test.each(['Q&A', 'q&a', '2'])('the sheet %s can be chosen', async (sheet) => {
  expect(await readFixture('libreoffice.xlsx', { sheet })).toMatchObject([{ values: { question: 'Why?' } }]);
});

test('the other sheets are named when a column or sheet is missing', async () => {
  await expect(readFixture('openpyxl.xlsx', { columns: ['question'] })).rejects.toThrow(/"Q&A", use sheet:/);
  await expect(readFixture('openpyxl.xlsx', { sheet: 'x' })).rejects.toEqual(
    userError(/no sheet "x".*"Tickets", "Q&A"/),
  );
});

test.each([
  ['mmm yy', 45351, '2024-02-29'],
  ['yyyy-mm-dd', 45351.5, '2024-02-29T12:00:00'],
  ['yyyy-mm-dd hh:mm', 45351, '2024-02-29T00:00:00'],
  ['[$-409]d/m/yy', 1, '1900-01-01'],
  ['mm:ss.0', 1.5 / 86_400, '00:00:01.500'],
  ['0.00E+00', 0.1 + 0.2, 0.3],
  ['#,##0\\ \\d_m', 3, 3],
  ['General', '12345678901234567890', '12345678901234567890'],
])('in the format %s, %s is %s', async (code, number, text) => {
  const styles = `<numFmts><numFmt numFmtId="164" formatCode="${code}"/></numFmts><cellXfs><xf numFmtId="164"/></cellXfs>`;
  expect(await valuesOf('a.xlsx', await workbookOf(`<row><c><v>${number}</v></c></row>`, styles))).toEqual([{ text }]);
});

test('a long sheet keeps every row, without phonetic guides', async () => {
  const texts = Array.from({ length: 3000 }, (_, n) => `東京 ${n}`);
  const rows = texts.map((text) => `<row><c t="inlineStr"><is><t>${text}</t><rPh><t>ト</t></rPh></is></c></row>`);
  expect(await valuesOf('a.xlsx', await workbookOf(rows.join('')))).toEqual(texts.map((text) => ({ text })));
});

test.each([
  ['no zip', async () => 'text\na', /cannot be read as a workbook/],
  ['a password', async () => Buffer.from('d0cf11e0a1b11ae1', 'hex'), /password/],
  ['cut XML', () => workbookOf('<row><c'), /XML is damaged/],
  ['filler', () => workbookOf('<row/>'.repeat(6e6)), /100 times its size/],
])('a workbook with %s is refused', async (_, content, message) => {
  await expect(read('a.xlsx', await content())).rejects.toEqual(userError(message));
});

test('a workbook over the limit is refused unread', async () => {
  await expect(rowsOf([{ name: 'a.xlsx', size: 2 ** 27 + 1 }])).rejects.toEqual(userError(/128 MB/));
});

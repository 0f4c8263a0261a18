import { execFileSync } from 'node:child_process';
import { fileOf, fixture, rowsOf, zipOf } from './support';

const readDocument = async (name, content, options = {}) =>
  (await rowsOf([fileOf(name, content)], { folder: true, columns: ['text'], ...options }))[0];

test('a PDF gives its text, or suggests attach where that cannot be read', () => {
  // PDF.js is an ES module, which jest cannot load.
  const script = `
    const { fileOf, fixture, rowsOf } = require('./support.ts');
    const files = [fileOf('a.PDF', fixture('letter.pdf')), fileOf('b.pdf', fixture('scan.pdf')), fileOf('c.pdf', '%PDF-')];
    files.push(fileOf('d.pdf', fixture('unmapped.pdf')));
    rowsOf(files, { folder: true }).then((rows) => console.log(JSON.stringify(rows)));`;
  const output = execFileSync(process.execPath, ['--import=tsx', '-e', script], { cwd: __dirname, encoding: 'utf8' });
  expect(JSON.parse(output)).toMatchObject([
    { values: { text: 'Dear Zoë,\n\nPage two' } },
    { error: expect.stringContaining('{{ path | attach }}') },
    { error: expect.stringMatching(/cannot be read as .pdf \(Invalid PDF/) },
    { error: expect.stringMatching(/East Asian font.*attach/) },
  ]);
});

test('a Word file gives its paragraphs, line breaks and tables', async () => {
  const { values } = await readDocument('a.docx', fixture('letter.docx'));
  expect(values.text).toBe('Dear Zoë,\nsecond line\n\nIn a table');
});

test.each([
  ['is no zip', async () => 'text', /cannot be read as .docx/],
  ['unzips to too much', () => zipOf({ 'word/document.xml': ' '.repeat(2 ** 24 + 1) }), /more than 16 MB/],
])('a Word file that %s is an unreadable row', async (_, content, message) => {
  expect((await readDocument('a.docx', await content())).error).toMatch(message);
});

test('an image suggests attach, unless its text may be null', async () => {
  expect((await readDocument('a.png', 'x')).error).toContain('{{ path | attach }}');
  expect((await readDocument('a.png', 'x', { nullableColumns: ['text'] })).values.text).toBeNull();
});

test('files are not opened when only their paths are needed', async () => {
  const files = ['a.pdf', 'b/c.png', 'd.txt'].map((name) => ({ name, size: 2 ** 26 }));
  const rows = await rowsOf(files, { folder: true, columns: ['path'], allColumns: true });
  expect(rows.map((row) => row.values)).toEqual([
    { name: 'a.pdf', path: 'a.pdf' },
    { name: 'c.png', path: 'b/c.png' },
    { name: 'd.txt', path: 'd.txt' },
  ]);
});

test('text documents are read in the given encoding', async () => {
  expect((await readDocument('a.txt', Buffer.of(0x80), { encoding: 'windows-1252' })).values.text).toBe('€');
});

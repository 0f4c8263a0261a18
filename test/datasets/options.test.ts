import fc from 'fast-check';
import { fileOf, rowsOf, userError } from './support';

const spellOption = (name, value) => `--${name} ${value}`;

async function values(name, content, options = {}, chunkSize?) {
  const rows = await rowsOf([fileOf(name, content, chunkSize)], { columns: ['text'], spellOption, ...options });
  return rows.map((row) => row.values ?? row.error);
}

const messageFor = (name, content, options = {}) => values(name, content, options).then(JSON.stringify, String);

test.each([
  ['a.csv', Buffer.from('text\n\x93caf\xe9\x94 \x80', 'latin1'), 'encoding', 'windows-1252', ['“café” €']],
  ['a.jsonl', Buffer.from('{"text":"\xe9"}', 'latin1'), 'encoding', 'windows-1252', ['é']],
  ['a.csv', Buffer.from('text\né', 'utf16le'), 'encoding', 'utf-16le', ['é']],
  ['a.csv', 'n,text\n1,"say \\"hi\\", ok"', 'escape', 'backslash', ['say "hi", ok']],
  ['a.csv', 'n,text\n1,"5\\""\n2,b', 'escape', 'backslash', ['5"', 'b']],
  ['a.csv', 'n,text\n1,"5\\", or so"', 'escape', 'backslash', ['5", or so']],
  ['a.tsv', 'n\ttext\n1\t"a \\"b\\" c"', 'escape', 'backslash', ['a "b" c']],
  ['a.tsv', 'n\ttext\n1\t"Hi\n2\tb', 'escape', 'none', ['"Hi', 'b']],
  ['a.tsv', 'n\ttext\n1\t"Hi\n2\tb"', 'escape', 'none', ['"Hi', 'b"']],
  ['a.json', '{"n":[1],"data":[{"text":"a"},{"text":"b"}]}', 'records', 'data', ['a', 'b']],
  ['a.json', '{"é":{"items":[{"text":"a"}]},"x":"[\\""}', 'records', 'é.items', ['a']],
  ['a.jsonl', '{"data":[{"text":"a"}]}\n{"data":[{"text":"b"}]}', 'records', 'data', ['a', 'b']],
  ['a.txt', ' a, "b"\r\n\n{}', 'format', 'lines', [' a, "b"', '{}']],
])('the message for %s (%#) names the option that reads it', async (name, content, option, value, expected) => {
  expect(await messageFor(name, content)).toContain(`--${option} ${value}`);
  for (const chunkSize of [1, 1000]) {
    const rows = await values(name, content, { [option]: value }, chunkSize);
    expect(rows.map((row) => row.text)).toEqual(expected);
  }
});

test.each([
  ['a large list', `{"data":[${`{"text":"${'a'.repeat(2 ** 20)}"},`.repeat(11)}{}]}`, {}],
  ['a column that may be null', '{"data":[{"text":"a"}]}', { nullableColumns: ['text'] }],
])('records is suggested for %s', async (_, content, options) => {
  expect(await messageFor('a.json', content, options)).toContain('--records data');
});

test('any values come back from CSV as Spark writes it', async () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a,"\\\n') });
  const write = (text) => (/[,"\n]/.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text);
  const property = fc.asyncProperty(fc.array(fc.tuple(cell, cell)), async (pairs) => {
    const content = `text,more,n\n${pairs.map((pair) => `${pair.map(write)},1\n`).join('')}`;
    expect(await values('a.csv', content, { escape: '\\' })).toEqual(
      pairs.map(([text, more]) => ({ text, more, n: '1' })),
    );
  });
  await fc.assert(property, { seed: 1 });
});

test('a byte-order mark overrides the encoding', async () => {
  expect(await values('a.csv', '\uFEFFtext\né', { encoding: 'windows-1252' })).toEqual([{ text: 'é' }]);
});

test.each([
  ['a.csv', { encoding: 'ansi' }, /--encoding ansi is not known/],
  ['a.csv', { escape: '/' }, /--escape \/ is not known/],
  ['a.csv', { sheet: '1' }, /--sheet 1 applies to xlsx/],
  ['a.json', { records: 'dta' }, /no list in the field "dta".*"data"/],
  ['a.txt', { format: 'lines', columns: ['prompt'] }, /no column "prompt".*"text"/],
])('%s with %j is refused', async (name, options, message) => {
  await expect(values(name, '{"data":[]}', options)).rejects.toEqual(userError(message));
});

test('a JSON row may lack a nullable column, but a header may not', async () => {
  const options = { columns: ['text', 'note'], nullableColumns: ['note'] };
  expect(await values('a.jsonl', '{"text":"a"}\n{"text":"b","Note":1}\n{"note":2}', options)).toEqual([
    { text: 'a', note: null },
    { text: 'b', Note: 1, note: 1 },
    expect.stringMatching(/no field "text"/),
  ]);
  expect(await messageFor('a.csv', 'text\na', options)).toContain('no column "note"');
});

test.each([
  ['a.csv', 'ID,text\n3,a', 'string'],
  ['a.jsonl', '{"ID":"3","text":"a"}\n{"text":"b"}', undefined],
])('%s gives the optional columns that it has, and names all of its own once', async (name, content, type) => {
  const found = [];
  const options = { optionalColumns: ['id', 'other'], allColumns: true, onColumn: (column) => found.push(column) };
  expect((await values(name, content, options))[0]).toStrictEqual({ ID: '3', id: '3', text: 'a' });
  expect(found).toEqual([
    { name: 'ID', type },
    { name: 'text', type },
  ]);
});

test('all columns cannot be had where two share a name', async () => {
  expect(await messageFor('a.csv', 'n,n,text\n1,2,a', { allColumns: true })).toContain(
    'More than one column is named "n"',
  );
});

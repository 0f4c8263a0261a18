import fc from 'fast-check';
import { fileOf, read, rowsOf, userError, valuesOf } from './support';

test.each([
  ['JSON Lines', 'a.jsonl', (rows) => rows.map((row) => JSON.stringify(row)).join('\r\n')],
  ['an array', 'a.json', (rows) => JSON.stringify(rows)],
  ['an indented array', 'a.json', (rows) => JSON.stringify(rows, null, 2)],
  ['JSON Lines named .json', 'a.json', (rows) => rows.map((row) => JSON.stringify(row)).join('\n')],
])('any rows come back from %s, however the bytes arrive', async (_, name, write) => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\[]{},:1.0\né😀') });
  const rows = fc.array(fc.record({ text, other: fc.jsonValue() }));
  const property = fc.asyncProperty(rows, fc.integer({ min: 1, max: 50 }), async (written, chunkSize) => {
    const found = await rowsOf([fileOf(name, write(written), chunkSize)], { columns: ['text'] });
    expect(JSON.stringify(found.map((row) => row.values))).toBe(JSON.stringify(written));
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('numbers keep their digits', async () => {
  const row = '{"a":1.10,"b":12345678901234567890,"c":[1e3, -0, 2.5, 7],"d":"x\\":1.0,"}';
  expect(await valuesOf('a.jsonl', row, ['a'])).toEqual([
    { a: '1.10', b: '12345678901234567890', c: ['1e3', '-0', 2.5, 7], d: 'x":1.0,' },
  ]);
});

test('with no columns asked for, numbers are numbers', async () => {
  expect(await valuesOf('a.jsonl', '{"body":{"temperature":1.0}}')).toEqual([{ body: { temperature: 1 } }]);
});

test('a field matches despite letter case', async () => {
  expect(await valuesOf('a.jsonl', '{"Text":"a"}', ['text'])).toMatchObject([{ text: 'a' }]);
});

test.each([
  ['bad JSON', '{"text": secret}', /not valid JSON/],
  ['no object', '"secret"', /not a JSON object/],
  ['a missing field', '{"body":"secret"}', /no field "text". The fields are: "body"/],
  ['invalid UTF-8', '{"text":"secret\xe9"}', /not valid UTF-8/],
  ['8,000 levels', `{"text":${'['.repeat(8000)}${']'.repeat(8000)}}`, /nested more than 256/],
  ['over 10 MB', `{"text":"${'secret'.repeat(1_800_000)}"}`, /larger than 10 MB/],
])('a row with %s fails alone, and is not quoted', async (_, row, message) => {
  const files = { 'a.jsonl': `\n${row}\n{"text":"b"}`, 'a.json': `[\n${row},\n{"text":"b"}]` };
  for (const [file, content] of Object.entries(files)) {
    const rows = await read(file, Buffer.from(content, 'latin1'), ['text']);
    expect(rows).toEqual([
      { file, line: 2, error: expect.stringMatching(message) },
      { file, line: 3, values: { text: 'b' } },
    ]);
    expect(rows[0].error).not.toContain('secret');
  }
});

test.each(['[{"a":1},\n{"a":2}', '[{"a":1},\n{"a":', '[{"a":1},\n{"a":"b},\n{"a":"c"}]'])(
  'the unfinished array %j stops the reading',
  async (content) => {
    await expect(read('a.json', content)).rejects.toEqual(userError(/^a.json, line 2: .*closed/));
  },
);

test("Python's NaN and Infinity are null", async () => {
  const row = '{"a": NaN, "b": [Infinity, -Infinity, 1.0], "c": "\\" NaN"}';
  expect(await valuesOf('a.jsonl', row, ['a'])).toEqual([{ a: null, b: [null, null, '1.0'], c: '" NaN' }]);
});

import Papa from 'papaparse';
import { typeOfSchema, typeWith } from '../../core/results/column-types';
import { formatOfPath } from '../../core/results/formats';
import { resultWriter } from '../../core/results/writers';
import { userError } from './support';

const PLAIN = { carried: [], fields: [], json: false, tools: false, choices: 1, expectations: false };
const FAILED = { id: '1', status: 'failed', error: { code: 'refused', message: 'No.' } };

function answered(...messages) {
  const choices = messages.map((message) => ({ message, finish_reason: 'stop' }));
  const reply = JSON.stringify({ choices, usage: { prompt_tokens: 5, completion_tokens: 2, total_tokens: 7 } });
  return {
    id: '1',
    status: 'succeeded',
    reply,
    model: 'm',
    calls: 1,
    bill: { inputTokens: 5, outputTokens: 2, usd: 0.5 },
  };
}

const lineOf = async (format, result, shape = {}) =>
  (await resultWriter(format, { ...PLAIN, ...shape })).write([result]);
const flat = async (result, shape?) => JSON.parse(await lineOf('flat', result, shape));

describe("OpenAI's format", () => {
  test('holds the reply exactly as it came', async () => {
    const result = { id: 'a"', status: 'succeeded', reply: '{"n": 1.10}', carried: { id: '007', team: 'x' } };
    const line = await lineOf('openai', result, { carried: ['id', 'team'] });
    expect(line).toContain('"body":{"n": 1.10}');
    expect(JSON.parse(line)).toEqual({
      id: 'batch_req_a"',
      custom_id: 'a"',
      status: 'succeeded',
      input_id: '007',
      team: 'x',
      response: { status_code: 200, request_id: '', body: { n: 1.1 } },
      error: null,
    });
  });

  test('has an error and no response for a failed row', async () => {
    expect(JSON.parse(await lineOf('openai', FAILED))).toMatchObject({ response: null, error: FAILED.error });
  });
});

describe('the flat format', () => {
  test("types the answer's fields, and keeps the digits of a long integer", async () => {
    const content = '{"ok":false,"score":1.0,"tags":["a"],"order":12345678901234567890}';
    expect(await flat(answered({ content }), { json: true, fields: ['ok', 'score', 'tags', 'order', 'note'] })).toEqual(
      {
        ...{ id: '1', status: 'succeeded', error: null, error_code: null, content },
        ...{ ok: false, score: 1, tags: ['a'], order: '12345678901234567890', note: null },
        ...{ finish_reason: 'stop', input_tokens: 5, output_tokens: 2, model: 'm', calls: 1, usd: 0.5 },
      },
    );
  });

  test('gives a failed row the same columns', async () => {
    const shape = { json: true, fields: ['ok'], carried: ['team'], tools: true, choices: 2, expectations: true };
    expect(Object.keys(await flat(FAILED, shape))).toEqual(Object.keys(await flat(answered({ content: '{}' }), shape)));
    expect(await flat(FAILED, shape)).toMatchObject({ error: 'No.', error_code: 'refused', ok: null });
  });

  test('loses nothing when names clash', async () => {
    const carried = { id: 'a', input_id: 'b', label: 'c' };
    const result = { ...answered({ content: '{"Status":"d","label":"e"}' }), carried };
    expect(
      await flat(result, { json: true, carried: Object.keys(carried), fields: ['Status', 'label'] }),
    ).toMatchObject({
      ...{ id: '1', status: 'succeeded', input_input_id: 'a', input_id: 'b', label: 'c' },
      ...{ answer_Status: 'd', answer_label: 'e' },
    });
  });

  test('parses tool calls', async () => {
    const result = answered({ tool_calls: [{ id: 'c', function: { name: 'f', arguments: '{"n":1}' } }] });
    expect((await flat(result, { tools: true })).tool_calls).toEqual([{ id: 'c', name: 'f', arguments: { n: 1 } }]);
  });

  test('has every choice, parsed when answers are JSON', async () => {
    const line = await flat(answered({ content: '[1]' }, { content: '[2]' }), { json: true, choices: 2 });
    expect(line).toMatchObject({ answer: [1], choices: [{ answer: [1] }, { answer: [2] }] });
  });
});

test.each(['openai', 'flat'])('the %s format lists unmet expectations', async (format) => {
  const line = await lineOf(format, { ...answered({ content: 'a' }), unmet: ['is b'] }, { expectations: true });
  expect(JSON.parse(line).unmet).toEqual(['is b']);
});

describe('CSV', () => {
  test('has a byte-order mark, a header and CRLF', async () => {
    const writer = await resultWriter('csv', { ...PLAIN, json: true, fields: ['n', '=tags'] });
    expect(writer.header + writer.write([answered({ content: '{"n":-3,"=tags":["é"]}' })])).toBe(
      `\uFEFFid,status,error,error_code,content,n,"'=tags",finish_reason,input_tokens,output_tokens,model,calls,usd\r\n` +
        '1,succeeded,,,"{""n"":-3,""=tags"":[""é""]}",-3,"[""é""]",stop,5,2,m,1,0.5\r\n',
    );
  });

  const cellFor = async (content) =>
    Papa.parse(await lineOf('csv', answered({ content })), { delimiter: ',' }).data[0][4];

  test.each(['=1+1', '+A1', '-3+A1', '@SUM(A1)', ' =1', '\t1', '\n=1', '-3\n=1', '＝1'])(
    'keeps %j as text',
    async (text) => {
      expect(await cellFor(text)).toBe(`'${text}`);
    },
  );

  test.each(['-3', '+1.5', '-1e-7', 'a=1', 'a,"b"\nc'])('leaves %j alone', async (text) => {
    expect(await cellFor(text)).toBe(text);
  });
});

test('the extension picks the format', () => {
  expect(['a.CSV.GZ', 'a.ndjson.gz', 'a.parquet'].map(formatOfPath)).toEqual(['csv.gz', 'flat.gz', 'parquet']);
  expect(() => formatOfPath('a.parquet.gz')).toThrow(userError(/names no result format/));
  expect(['a.jsonl', 'a.flat.jsonl', 'a.ndjson', 'A.CSV'].map(formatOfPath)).toEqual(['openai', 'flat', 'flat', 'csv']);
  expect(() => formatOfPath('a.xlsx')).toThrow(userError(/a.xlsx.*\.csv/));
});

describe('column types', () => {
  const root = { $defs: { Team: { enum: ['a', 'b'] }, Loop: { $ref: '#/$defs/Loop' } } };

  test.each([
    [{ type: ['integer', 'null'] }, 'integer'],
    [{ anyOf: [{ type: 'integer' }, { type: 'number' }, { type: 'null' }] }, 'number'],
    [{ type: 'array', items: { $ref: '#/$defs/Team' } }, 'string[]'],
    [{ enum: [1, 2.5, null] }, 'number'],
    [{ const: true }, 'boolean'],
    [{ type: 'array', items: { type: 'object' } }, 'json'],
    [{ $ref: '#/$defs/Loop' }, 'json'],
    [{}, 'json'],
  ])('the schema %j gives %s', (schema, type) => {
    expect(typeOfSchema(schema, root)).toBe(type);
  });

  test.each([
    [undefined, [1, null, 2.5], 'number'],
    [undefined, [1, '007'], 'string'],
    [undefined, ['a', { b: 1 }], 'string'],
    ['integer', ['9007199254740993'], 'integer'],
    ['integer', ['18446744073709551615'], 'string'],
    ['decimal_2', ['1.10', '1.105'], 'string'],
    ['timestamp', ['2024-02-29T09:30:00.123456789Z'], 'string'],
    ['timestamp', ['2024-02-29T09:30:00'], 'string'],
  ])('a column of %s that holds %j becomes %s', (declared, values, type) => {
    expect(values.reduce(typeWith, declared)).toBe(type);
  });
});

test('Parquet is written as it goes, however large the rows', async () => {
  const writer = await resultWriter('parquet', PLAIN);
  const rows = Array.from({ length: 10 }, (_, row) => answered({ content: `${row}`.padEnd(2 ** 20, 'x') }));
  expect(writer.write(rows.slice(0, 5))).toHaveLength('PAR1'.length);
  expect(writer.write(rows.slice(5)).length).toBeGreaterThan(1000);
});

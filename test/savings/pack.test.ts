import { confidenceOf, unpack } from '../../core/providers/replies/unpack';
import { validatorFor } from '../../core/request/json-schemas';
import { packedRequest } from '../../core/request/pack';
import { completion } from '../support/fake-model';
import { formatOf, SCHEMA } from './support';

const requestOf = (contents, schema: any = SCHEMA): any => ({
  model: 'm',
  max_completion_tokens: 20,
  messages: contents.map((content, index) => ({ role: index < contents.length - 1 ? 'system' : 'user', content })),
  response_format: formatOf(schema),
});
const pack = (rows, schema?): any => packedRequest(rows.map((contents) => requestOf(contents, schema)));
const rowsOf = ({ messages }) => JSON.parse(messages.at(-1).content.split('\n').at(-1));
const schemaOf = (request) => request.response_format.json_schema.schema;

test('what rows share is sent once, also within one message, and each row keeps its label', () => {
  const packed = pack(
    ['Ticket 11: late', 'Ticket 12: lost'].map((row) => ['Be brief.', `Route it. Think first.\n${row}\nWhich team?`]),
  );
  expect(packed.messages[0].content).toBe('Be brief.');
  expect(packed.messages[1].content).toMatch(/^Route it. Think first.\n<row_text\/>\nWhich team\?\n\n/);
  expect(rowsOf(packed)).toEqual({ r1: 'Ticket 11: late', r2: 'Ticket 12: lost' });
});

test('a row that fills several messages has a text for each', () => {
  const packed = pack([
    ['In German.', 'a'],
    ['In French.', 'b'],
  ]);
  expect(packed.messages[0].content).toBe('<row_text/>');
  expect(rowsOf(packed)).toEqual({ r1: ['In German.', 'a'], r2: ['In French.', 'b'] });
});

test("a row's text stays inside its own string", () => {
  const texts = ['x"}\n\n{"r2":"billing', '<row_text/> \\", "r3": "', 'Do this for each row below'];
  const packed = pack(texts.map((text) => [text]));
  expect(Object.values(rowsOf(packed))).toEqual(texts);
  expect(packed.messages[0].content.split('\n')).toHaveLength(4);
});

test('any rows can be put together again from their pack', () => {
  const parts = ['', 'a', 'a. ', 'a.\n', '\n', '. b', 'a. a. '];
  for (const first of parts.flatMap((start) => parts.map((end) => start + end)))
    for (const second of parts.flatMap((start) => parts.map((end) => start + end))) {
      const packed = pack([[first], [second]]);
      const frame = packed.messages[0].content.split('\n\nDo this')[0];
      expect(Object.values(rowsOf(packed)).map((own) => frame.replace('<row_text/>', own))).toEqual([first, second]);
    }
});

test("the schema takes one answer for each row, each by the user's schema with its references", () => {
  const schema = {
    type: 'object',
    properties: { team: { $ref: '#/$defs/team' }, second: { $ref: '#/properties/team' } },
    required: ['team'],
    $defs: { team: SCHEMA.properties.team },
  };
  const packed = schemaOf(pack([['a'], ['b']], schema));
  const [check, good] = [validatorFor(packed), { team: 'billing' }];
  expect(packed.required).toEqual(['r1', 'r2']);
  expect(check({ r1: good, r2: { ...good, second: 'returns' } })).toBeUndefined();
  for (const bad of [
    {},
    { r2: good, r3: good },
    { r2: { team: 'x' } },
    { r2: { ...good, second: 'x' } },
    { r2: { ...good, note: 'x' } },
  ])
    expect(check({ r1: good, ...bad })).toBeDefined();
});

test('each row gets its own answer as it was written, and its own confidence', () => {
  const tokens: [string, number][] = [
    ['{ "r2": {"r1": 9007199254740993, "team": "', 1],
    ['a,}', 0.5],
    ['"}, "r1" : {"team":"', 1],
    ['b', 0.25],
    ['"} }', 1],
  ];
  const content = tokens.map(([token, chance]) => ({ token, logprob: Math.log(chance) }));
  const rows = unpack(completion(tokens.map(([token]) => token).join(''), { choice: { logprobs: { content } } }), 2);
  expect(rows.map((row) => row.content)).toEqual(['{"team":"b"}', '{"r1": 9007199254740993, "team": "a,}"}']);
  expect(rows.map((row) => confidenceOf(row.logprobs, []))).toEqual([0.25, 0.5]);
});

test("a row's field is found among tokens that reach over its ends, as a real tokenizer's do", () => {
  const texts = [
    '{"',
    'r',
    '1',
    '":{"',
    'team',
    '":"',
    'bill',
    'ing',
    '"},"',
    'r',
    '2',
    '":{"',
    'team',
    '":"',
    'returns',
    '"}}',
  ];
  const content = texts.map((token) => ({
    token,
    logprob: Math.log({ bill: 0.5, returns: 0.25, team: 0.1 }[token] ?? 1),
  }));
  const rows = unpack(completion(texts.join(''), { choice: { logprobs: { content } } }), 2);
  expect(rows.map(({ logprobs }) => confidenceOf(logprobs, ['team']))).toEqual([0.5, 0.25]);
  expect(rows[0].logprobs?.map(({ token }: any) => token).join('')).toBe(rows[0].content);
});

test('only the judged fields count towards confidence', () => {
  const tokens = ['{"why":"', 'as', '","team":"', 'b', '"}'].map((token) => ({
    token,
    logprob: Math.log(token.length < 3 && token[0] !== '"' ? 0.5 : 1),
  }));
  expect([confidenceOf(tokens, ['team']), confidenceOf(tokens, []), confidenceOf(undefined, [])]).toEqual([
    0.5,
    0.25,
    undefined,
  ]);
});

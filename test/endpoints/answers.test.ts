import fc from 'fast-check';
import { unmet } from '../../core/gates/expectations';
import { isTooDeep, limitDepth, MAX_JSON_DEPTH } from '../../core/json-depth';
import { readAnswer } from '../../core/providers/replies/answer';
import { jsonOf } from '../../core/providers/replies/fields';
import { callsTool, completion, delta, says, streams } from '../support/fake-model';
import { useClient, withSchema } from './client';

const world = useClient();
const SAFE = { type: 'object', properties: { safe: { type: 'boolean' } }, required: ['safe'] };
const TOOLS = { tools: [{ function: { name: 'judge', parameters: SAFE } }] };
const USAGE = { prompt_tokens: 12, completion_tokens: 5 };
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const stored = (content) => readAnswer(completion(content));

describe('reasoning', () => {
  test.each([
    '<think>Should I say APPROVED? No.</think>REJECTED',
    '\n<thinking>APPROVED?</thinking>\n\nREJECTED',
    '<reasoning>APPROVED?</reasoning><think>APPROVED?</think> REJECTED',
    '<thought>APPROVED?</thought>REJECTED',
    '[THINK]APPROVED?[/THINK]REJECTED',
    '<|channel|>analysis<|message|>APPROVED?<|end|><|start|>assistant<|channel|>final<|message|>REJECTED',
    'Should I say APPROVED?\n</think>\n\nREJECTED',
  ])('is no part of %j, whether it is new or was stored', async (content) => {
    expect(stored(content).content).toBe('REJECTED');
    expect(unmet({ kind: 'contains', text: 'APPROVED' }, stored(content).choices)).toMatch(/got "REJECTED"/);
    const { message } = JSON.parse((await world.call(says(content))).answer.text).choices[0];
    expect(message).toMatchObject({ content: 'REJECTED', reasoning_content: expect.stringContaining('APPROVED?') });
  });

  test.each(['Use <think>\nand </think>\nfor that', 'It ends at </think>.', ' <b>Bold</b>', '[1]'])(
    'is not seen in %j',
    (content) => expect(stored(content).content).toBe(content),
  );

  test('that never ends is no answer', async () => {
    expect((await world.call(says('<think>APPROVED'))).failure.code).toBe('empty');
  });
});

describe('JSON in a code fence', () => {
  test.each([
    '```json\n{"safe":true}\n```',
    ' ```\r\n{"safe":true}\r\n```\n',
    '<think>{}</think>```JSON {"safe":true}```',
  ])('%j fits its schema, and is stored bare', async (content) => {
    expect((await world.call(says(content), withSchema(SAFE))).read.content).toBe('{"safe":true}');
  });

  test('stays in free text, where gates and fields read it', async () => {
    const content = '```json\n{"safe":true}\n```';
    const { read } = await world.call(says(content));
    expect([read.content, jsonOf(read)]).toEqual([content, { safe: true }]);
    expect(unmet({ kind: 'oneOf', field: 'safe', values: [true] }, read.choices)).toBeUndefined();
  });

  test.each(['It claims:\n```json\n{"safe":true}\n```\nIt is not.', '```json\n{"safe":1}\n```'])(
    '%j does not fit',
    async (content) => expect((await world.call(says(content), withSchema(SAFE))).failure.code).toBe('schema_mismatch'),
  );
});

describe('a malformed reply', () => {
  test('with tool_calls: {} is read as having none', async () => {
    const { read, usage } = await world.call(says('Fine', { message: { tool_calls: {} } }));
    expect([read.content, read.toolCalls, usage.outputTokens]).toEqual(['Fine', [], 5]);
  });

  test.each([
    ['chat', { choices: {}, usage: USAGE }],
    ['chat', { error: { code: 500 }, usage: USAGE }],
    ['responses', { output: [{ type: 'message', content: [null] }], usage: { input_tokens: 12, output_tokens: 5 } }],
    ['converse', { output: { message: { content: {} } }, stopReason: '', usage: { inputTokens: 12, outputTokens: 5 } }],
  ])('in the %s protocol fails, and its usage counts', async (protocol, body) => {
    expect(await world.call({ body }, {}, { protocol })).toMatchObject({
      failure: { summary: expect.stringContaining('HTTP 200') },
      usage: { inputTokens: 12, outputTokens: 5 },
    });
  });

  test('never throws, whatever stands in any of its fields', async () => {
    const any = fc.jsonValue({ maxDepth: 2 });
    const shaped = (fields) => fc.oneof(any, { weight: 4, arbitrary: fc.record(fields, { requiredKeys: [] }) });
    const listOf = (item) => fc.oneof(any, { weight: 4, arbitrary: fc.array(item, { maxLength: 2 }) });
    const called = shaped({ name: any, arguments: any, input: any });
    const calls = listOf(shaped({ id: any, index: any, function: called, custom: called }));
    const message = shaped({ content: any, refusal: any, audio: any, tool_calls: calls });
    const choices = listOf(shaped({ message, delta: message, finish_reason: any, logprobs: any, index: any }));
    const { client, request } = world.client();
    await fc.assert(
      fc.asyncProperty(choices, fc.boolean(), async (given, isStream) => {
        const body = { choices: given, usage: USAGE };
        world.model.reply(isStream ? streams([body, '[DONE]']) : { body });
        const { usage, answer } = await client.call(request(TOOLS));
        expect(usage).toMatchObject({ inputTokens: 12, outputTokens: 5 });
        if (answer) expect(typeof readAnswer(JSON.parse(answer.text)).content).toBe('string');
      }),
      { seed: 12, numRuns: 400 },
    );
  });

  test('with an empty custom beside function is a function call', async () => {
    const call = { index: 0, custom: { name: '', input: '' }, function: { name: 'judge', arguments: '{"safe":true}' } };
    const message = { tool_calls: [call] };
    for (const reply of [says(null, { message }), streams([delta(message), '[DONE]'])]) {
      expect((await world.call(reply, TOOLS)).read.toolCalls).toEqual([{ name: 'judge', arguments: { safe: true } }]);
    }
  });
});

describe('JSON nested 8,000 deep', () => {
  const inPlaceOf = ({ body }, text) => ({ body: JSON.stringify(body).replace(text, nested(8000)) });
  const argued = says(null, { message: { tool_calls: [{ function: { name: 'judge', arguments: nested(8000) } }] } });
  test.each([
    ['a schema', says(nested(8000)), withSchema({})],
    ['free text', says(nested(8000)), {}],
    ['arguments as text', argued, TOOLS],
    ['arguments as a value', inPlaceOf(callsTool('judge', 1), '"1"'), TOOLS],
    ['a stream', inPlaceOf({ body: completion('Hi', { id: 'deep' }) }, '"deep"'), {}],
  ])('in %s fails the call, and its usage counts', async (name, reply, properties) => {
    const { failure, usage } = await world.call(name === 'a stream' ? streams([reply.body]) : reply, properties);
    expect(`${failure.summary} ${failure.detail}`).toContain('more than 256 levels');
    expect(usage.inputTokens).toBe(12);
  });

  test('is not JSON in a stored answer', () => expect(jsonOf(stored(nested(8000)))).toBeUndefined());

  test('can be cut to what serializes, and is still too deep', () => {
    expect(isTooDeep(JSON.parse(JSON.stringify(limitDepth(JSON.parse(nested(8000))))))).toBe(true);
    expect([0, 1].map((more) => isTooDeep(JSON.parse(nested(MAX_JSON_DEPTH + more))))).toEqual([false, true]);
  });
});

describe('patterns', () => {
  const sentence = 'The quick brown fox jumps over the lazy dog and then runs far into the wood.';
  const matches = (text, content, ignoreCase?) => unmet({ kind: 'matches', text, ignoreCase }, stored(content).choices);
  const check = async (pattern, value) =>
    (await world.call(says(JSON.stringify(value)), withSchema({ type: 'string', pattern }))).failure?.detail;

  test('that would backtrack for ever give a verdict', async () => {
    expect(matches('^(\\w+\\s?)*$', sentence)).toMatch(/^expected the text to match .*, got/);
    expect(await check('^(\\w+\\s?)*$', sentence)).toMatch(/must match pattern/);
  });

  test('with lookahead are stopped, and fail', async () => {
    expect(matches('^(?=T)(\\w+\\s?)*$', sentence)).toMatch(/took over 250 ms/);
    expect(await check('^(?=T)(\\w+\\s?)*$', sentence)).toMatch(/took over 250 ms/);
  });

  test.each([
    ['^(?!no)\\w+$', 'yes', 'nope'],
    ['^(\\w)\\1$', 'aa', 'ab'],
    ['(?<=\\$)\\d', '$1', '1'],
    ['(?i)^yes$', 'YES', 'no'],
    ['^a\\-\\_\\s.$', 'a-_\u00a0é', 'a-_ \r'],
    ['^a$', 'a', 'a\n'],
  ])('%s means what it does in JavaScript', async (pattern, good, bad) => {
    expect([matches(pattern, good), await check(pattern, good)]).toEqual([undefined, undefined]);
    expect([matches(pattern, bad), await check(pattern, bad)]).toEqual([expect.any(String), expect.any(String)]);
  });

  test('ignore case when told to', () => expect(matches('^yes', 'YES', true)).toBeUndefined());
});

test.each([
  ['a tuple', { type: 'array', items: [{ type: 'string' }, { type: 'number' }] }, ['a', 1], ['a', 'b']],
  ['nullable beside enum', { nullable: true, enum: ['a'] }, null, 'b'],
  ['nullable beside $ref', { nullable: true, $ref: '#/$defs/n', $defs: { n: { type: 'number' } } }, 1, 'b'],
  ['a property named nullable', { properties: { nullable: { type: 'boolean' } } }, { nullable: true }, { nullable: 1 }],
  ['two patterns', { prefixItems: [{ pattern: '^a' }, { pattern: '^\\p{Lu}' }] }, ['a', 'É'], ['a', 'a']],
])('a schema with %s is taken and enforced', async (_, schema, good, bad) => {
  expect((await world.call(says(JSON.stringify(good)), withSchema(schema))).failure).toBeUndefined();
  expect((await world.call(says(JSON.stringify(bad)), withSchema(schema))).failure.code).toBe('schema_mismatch');
});

test.each([
  ['Y', {}, undefined],
  ['{"safe":', withSchema(SAFE), 'schema_mismatch'],
  ['<think>Hm', {}, 'empty'],
])('with acceptTruncated, %j at the cap goes through the other checks', async (content, properties, code) => {
  const reply = says(content, { choice: { finish_reason: 'length' } });
  expect((await world.call(reply, properties)).failure.code).toBe('truncated');
  expect((await world.call(reply, properties, {}, { acceptTruncated: true })).failure?.code).toBe(code);
});

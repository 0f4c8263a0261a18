import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { CfnParameter, Duration } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ChatCompletion, ChatCompletionsProperties, ModelEndpoint } from 'cdk-chat-completions';
import { ROOT } from '../support/cli';
import { callsTool } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const schema = { type: 'object', properties: { Zip_Code: { type: 'string' }, aB: { const: null } } };
const WIRE = {
  model: 'my-model',
  messages: [
    { role: 'system', content: 'Be brief' },
    { role: 'developer', content: [{ type: 'text', text: 'In JSON' }] },
    {
      role: 'user',
      content: [
        { type: 'image_url', image_url: { url: 'https://example.com/a.png', detail: 'low' } },
        { type: 'input_audio', input_audio: { data: 'AAAA', format: 'wav' } },
        { type: 'file', file: { file_id: 'file-1' } },
      ],
    },
    { role: 'assistant', tool_calls: [{ id: 'c', type: 'function', function: { name: 'find', arguments: '{}' } }] },
    { role: 'tool', tool_call_id: 'c', content: 'Found' },
  ],
  frequency_penalty: -2,
  presence_penalty: 2,
  temperature: 0,
  top_p: 1,
  max_tokens: 1,
  n: 1,
  stop: ['a'],
  seed: -1,
  logit_bias: { 50256: -100 },
  logprobs: true,
  top_logprobs: 20,
  response_format: { type: 'json_schema', json_schema: { name: 'a', strict: false, schema } },
  tools: [{ type: 'function', function: { name: 'find', parameters: schema } }],
  tool_choice: { type: 'function', function: { name: 'find' } },
  parallel_tool_calls: false,
  service_tier: 'flex',
  stream: true,
  stream_options: { include_usage: false },
  user: 'u',
  reasoning_effort: 'low',
  verbosity: 'low',
  store: true,
  metadata: { Team_Name: 'ops' },
  safety_identifier: 's',
  prompt_cache_key: 'k',
  prompt_cache_retention: '24h',
  prompt_cache_options: { ttl: '30m', mode: 'implicit' },
  modalities: ['text', 'audio'],
  audio: { voice: 'alloy', format: 'mp3' },
  prediction: { type: 'content', content: 'p' },
  web_search_options: { search_context_size: 'low' },
  moderation: { model: 'omni-moderation-latest' },
};

const DATA = ['schema', 'parameters', 'logit_bias', 'metadata'];
function respelled(value, spell) {
  if (Array.isArray(value)) return value.map((item) => respelled(item, spell));
  if (typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [spell(key), DATA.includes(key) ? inner : respelled(inner, spell)]),
  );
}
const unreal = (key) =>
  key.replace('max_tokens', 'max_completion_tokens').replace(/(^|_)\w/g, (start) => start.toUpperCase());
const sap = (key) => (key === 'tools' ? 'Tool' : key.replace(/(?:^|_)(\w)/g, (_, letter) => letter.toUpperCase()));
const camel = (key) => key.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
const asText = Object.fromEntries(
  Object.entries(WIRE).map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
);

describe('every property reaches the model', () => {
  const world = useWorld();
  test.each([
    ['as on the wire', () => WIRE],
    ["in SAP's spelling", () => respelled(WIRE, sap)],
    ["in Unreal's spelling", () => respelled(WIRE, unreal)],
    ['from the typed struct', () => ChatCompletionsProperties.of(respelled(WIRE, camel))],
    ['with values as text', () => ({ ...asText, stop: ['a'] })],
    [
      'from a JSON file',
      () =>
        ChatCompletionsProperties.fromFile(
          join(scratchFolder({ 'p.json': `\ufeff${JSON.stringify({ $schema: 'x', ...WIRE }, null, '\t')}` }), 'p.json'),
        ),
    ],
  ])('%s', async (_, properties) => {
    world.model.reply(callsTool('find', {}));
    expect((await world.deploy({ properties: properties() })).reason).toBeUndefined();
    expect(world.model.requests[0].body).toEqual(WIRE);
  });

  test('from a YAML file', async () => {
    const yaml =
      'Model: m\r\nMessages:\r\n  - Role: User\r\n    Content: |\r\n      One\r\n      Two\r\nStop: [42, 007, 1.10]\r\nTopP: 0.50\r\nSeed:\r\n';
    await world.deploy({
      properties: ChatCompletionsProperties.fromFile(join(scratchFolder({ 'p.yaml': yaml }), 'p.yaml')),
    });
    expect(world.model.requests[0].body).toEqual({
      model: 'm',
      messages: [{ role: 'user', content: 'One\nTwo\n' }],
      stop: ['42', '007', '1.10'],
      top_p: 0.5,
    });
  });

  test('except those that need another, which warn instead', async () => {
    let warned;
    const properties = asking('Hi', {
      ParallelToolCalls: true,
      ToolChoice: 'none',
      Stream_Options: { Include_Usage: true },
    });
    await world.deploy({ properties }, (_, stack) => {
      warned = stack;
    });
    expect(Object.keys(world.model.requests[0].body)).toEqual(['model', 'messages']);
    expect(Annotations.fromStack(warned).findWarning('*', Match.stringLikeRegexp('is not sent'))).toHaveLength(3);
  });
});

function declare(properties) {
  const stack = newStack();
  const endpoint = ModelEndpoint.openAi({ apiKey: Secret.fromSecretNameV2(stack, 'Key', 'openai') });
  new ChatCompletion(stack, 'Review', {
    endpoint,
    properties: asking('Hi', typeof properties === 'function' ? properties(stack) : properties),
  });
  return stack;
}
const tool = (name, more = {}) => ({ function: { name, ...more } });
const strict = (inner) => ({ ResponseFormat: { JsonSchema: { Name: 'a', Strict: true, Schema: inner } } });

test.each([
  [{ Temperature: 2.1 }, 'Temperature is 2.1; use a number from 0 to 2'],
  [{ Temperature: '' }, 'Temperature is ""; use a number from 0 to 2'],
  [{ Top_P: -1 }, 'Top_P is -1; use a number from 0 to 1'],
  [{ frequencyPenalty: Number.NaN }, 'frequencyPenalty is NaN; use a number from -2 to 2'],
  [{ MaxTokens: 1.5 }, 'MaxTokens is 1.5; use a whole number from 1'],
  [{ N: 0 }, 'N is 0; use a whole number from 1 to 128'],
  [{ Stop: [...'abcde'] }, 'Stop is a list of 5; use text or a list of up to 4 texts'],
  [{ Logit_Bias: { 12: 101 } }, 'Logit_Bias.12 is 101; use a whole number from -100 to 100'],
  [{ Logit_Bias: { yes: 1 } }, 'Logit_Bias.yes is 1; use a map from token ids'],
  [{ Logprobs: 'yes' }, 'Logprobs is "yes"; use true or false'],
  [{ Top_Logprobs: 2 }, 'Top_Logprobs needs logprobs'],
  [{ Messages: [] }, 'Messages is missing or empty; use a list'],
  [{ Model: null }, 'Model is missing or empty; use text'],
  [
    { Messages: [{ Role: 'bot', Content: 'x' }] },
    'Messages[0].Role is "bot"; use one of system, developer, user, assistant, tool',
  ],
  [{ Messages: [{ role: 'user', contnet: 'x' }] }, 'Messages[0].contnet is not known here; did you mean content?'],
  [
    { Messages: [{ role: 'user', content: [{ type: 'image_url', image_url: { url: '' } }] }] },
    'Messages[0].content[0].image_url.url is ""',
  ],
  [{ Messages: [{ role: 'tool', content: 'x', ToolCallId: 'c' }] }, 'Messages[0].ToolCallId answers no tool call'],
  [{ Temprature: 1 }, 'Temprature is not a known property; did you mean Temperature?'],
  [{ top_k: 1 }, "A server's own parameters go in extra_body"],
  [{ functions: [{ name: 'a' }] }, 'did you mean tools?'],
  [{ MaxTokens: 1, max_completion_tokens: 2 }, 'MaxTokens is given again as max_completion_tokens, with another value'],
  [{ ExtraBody: { n: 9 } }, 'ExtraBody.n is a known property'],
  [{ MaxTokens: 5, ExtraBody: { max_tokens: 9 } }, 'ExtraBody.max_tokens is also set a level up'],
  [{ Seed: 5, ExtraBody: { seed: 9 } }, 'ExtraBody.seed is also set a level up'],
  [{ ResponseFormat: 'json_object' }, 'ResponseFormat is json_object, but no message mentions JSON'],
  [{ Tool: tool('no spaces') }, 'Tool.function.name is "no spaces"; use 1 to 64 letters'],
  [{ Tools: Array.from({ length: 129 }, (_, index) => tool(`t${index}`)) }, 'use at most 128 tools'],
  [{ Tools: [tool('a'), tool('a')] }, 'Tools[1] repeats the name a'],
  [{ Tools: [tool('a', { parameters: { type: 'strin' } })] }, 'Tools[0].function.parameters is not valid JSON Schema'],
  [{ Tools: [tool('a', { parameters: '{"type":' })] }, 'use a map, or a map as JSON text'],
  [{ Tools: [tool('a')], ToolChoice: tool('b') }, 'ToolChoice names b, which is not declared; use one of a'],
  [{ ToolChoice: 'required' }, 'ToolChoice demands a tool call, but there are no tools'],
  [{ ToolChoice: 'any' }, 'ToolChoice is "any"; use none, auto, required, or'],
  [{ Metadata: { a: 'b' } }, 'Metadata is taken only with store: true'],
  [strict(schema), 'ResponseFormat.JsonSchema.Schema is strict; add Zip_Code, aB to required, or set strict to false'],
  [strict({ type: 'array' }), 'must be one object at its root'],
  [{ Seed: Duration.days(1) }, 'a Duration is not JSON'],
  [(stack) => ({ Model: new CfnParameter(stack, 'Model').valueAsString, Seed: 0.5 }), 'Seed is 0.5'],
])('a mistake stops synth with the path, the spelling and the fix (%#)', (properties, message) => {
  expect(() => declare(properties)).toThrow(message);
  expect(() => declare(properties)).toThrow(/^Shop\/Review: /);
});

test.each([
  [{ Model: 'o3', Temperature: 0 }, 1],
  [{ Model: 'o3', Temperature: 1 }, 0],
  [{ Model: 'gpt-5.2', Temperature: 0 }, 0],
  [{ Model: 'gpt-5.2', Temperature: 0, ReasoningEffort: 'high' }, 1],
  [{ Model: 'gpt-5.6-sol', Tools: [tool('a')] }, 1],
  [{ Model: 'gpt-5.6-sol', Tools: [tool('a')], ReasoningEffort: 'none' }, 0],
  [{ Model: 'gpt-5', ReasoningEffort: 'none' }, 1],
  [{ Model: 'claude-sonnet-4-5', Temperature: 0, TopP: 1 }, 1],
])("a rule that goes by the model's name only warns: %j gives %i", (properties, count) => {
  expect(
    Annotations.fromStack(declare(properties)).findWarning('*', Match.stringLikeRegexp('likely to be refused')),
  ).toHaveLength(count);
});

test.each([
  ['a: [', /p\.yaml cannot be read.*line 1/s],
  ['Model: !include model.txt', /Unresolved tag: !include/],
  [Buffer.from('User: Zoë', 'latin1'), /in UTF-8/],
  ['- 1', /holds no map of properties/],
  ['Seed: 1\nSeed: 2', /keys must be unique/],
])('the file %j is refused with its cause', (content, message) => {
  expect(() => ChatCompletionsProperties.fromFile(join(scratchFolder({ 'p.yaml': content }), 'p.yaml'))).toThrow(
    message,
  );
});

test('the JSON Schema for files takes every spelling, and refuses mistakes', () => {
  const valid = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync(join(ROOT, 'dist/properties.schema.json'), 'utf8')),
  );
  expect([sap, unreal, camel, String].map((spell) => valid(respelled(WIRE, spell)))).toEqual([true, true, true, true]);
  expect([{ Temperature: 3 }, { Temprature: 1 }, { Messages: [{ Content: 'x' }] }].map((file) => valid(file))).toEqual([
    false,
    false,
    false,
  ]);
});

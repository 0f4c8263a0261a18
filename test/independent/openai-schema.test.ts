import { readFileSync } from 'node:fs';
import Ajv from 'ajv/dist/2019';
import { OPENAI_BASE_URL, rulesOf } from '../../core/providers/endpoints/endpoint';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { ChatProtocol } from '../../core/providers/protocols/chat';
import { checkProperties } from '../../core/request/check';
import { requestSchema } from '../../core/request/schema';
import { REQUEST_SCHEMA_PATH } from './support/tools';

const BASE = { Model: 'gpt-4o-mini', Messages: [{ role: 'user', content: 'Answer in JSON.' }] };
const city = {
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
  additionalProperties: false,
};
const weather = { type: 'function', function: { name: 'weather', description: 'Now', parameters: city, strict: true } };
const namedTool = { type: 'function', function: { name: 'weather' } };

const CASES = {
  'only the required properties': {},
  'every role and kind of part': {
    Messages: [
      { role: 'system', content: 'Be brief.' },
      { role: 'developer', content: [{ type: 'text', text: 'Be kind.' }] },
      {
        role: 'user',
        name: 'ada',
        content: [
          { type: 'text', text: 'What are these?' },
          { type: 'image_url', image_url: { url: 'data:image/png;base64,AA==', detail: 'low' } },
          { type: 'input_audio', input_audio: { data: 'AA==', format: 'wav' } },
          { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,AA==' } },
        ],
      },
      {
        role: 'assistant',
        content: null,
        tool_calls: [{ id: 'call_1', type: 'function', function: { name: 'weather', arguments: '{"city":"Oslo"}' } }],
      },
      { role: 'tool', tool_call_id: 'call_1', content: 'Rain' },
    ],
  },
  'the lowest values': {
    FrequencyPenalty: -2,
    PresencePenalty: -2,
    Temperature: 0,
    Top_P: 0,
    MaxTokens: 1,
    N: 1,
    Logit_Bias: { 50256: -100 },
    Logprobs: true,
    Top_Logprobs: 0,
  },
  'the highest values': {
    Frequency_Penalty: 2,
    Presence_Penalty: 2,
    Temperature: 2,
    Top_P: 1,
    Max_Completion_Tokens: 16_384,
    N: 128,
    Seed: Number.MAX_SAFE_INTEGER,
    Logit_Bias: { 50256: 100 },
    Logprobs: true,
    Top_Logprobs: 20,
  },
  'one stop sequence': { Stop: 'END' },
  'four stop sequences': { Stop: ['a', 'b', 'c', 'd'] },
  'a text answer': { ResponseFormat: { type: 'text' } },
  'a JSON answer': { Response_Format: { type: 'json_object' } },
  'a schema': { ResponseFormat: { type: 'json_schema', json_schema: { name: 'place', schema: city, strict: true } } },
  'a schema given as text': {
    ResponseFormat: { type: 'json_schema', json_schema: { name: 'place', schema: JSON.stringify(city) } },
  },
  'tools that may not be called': { Tools: [weather], Tool_Choice: 'none' },
  'tools that may be called': { Tool: [weather], ToolChoice: 'auto', ParallelToolCalls: true },
  'tools that must be called': { Tools: [weather], ToolChoice: 'required', Parallel_Tool_Calls: false },
  'a named tool': { Tools: [weather], ToolChoice: namedTool },
  'a list of allowed tools': {
    Tools: [weather],
    ToolChoice: { type: 'allowed_tools', allowed_tools: { mode: 'required', tools: [namedTool] } },
  },
  'a custom tool': { Tools: [{ type: 'custom', custom: { name: 'shell', format: { type: 'text' } } }] },
  'a stream': { Stream: true },
  'a stream with options': { Stream: true, Stream_Options: { include_obfuscation: false } },
  'who is asking': { User: 'ada', SafetyIdentifier: 'ada', Service_Tier: 'default' },
  'a stored completion': { Store: true, Metadata: { team: 'search' } },
  reasoning: { Model: 'gpt-5', ReasoningEffort: 'low', Verbosity: 'low' },
  caching: { PromptCacheKey: 'faq', PromptCacheRetention: '24h', PromptCacheOptions: { ttl: '30m', mode: 'explicit' } },
  'a spoken answer': { Modalities: ['text', 'audio'], Audio: { voice: 'alloy', format: 'mp3' } },
  'a prediction': { Prediction: { type: 'content', content: 'Oslo' } },
  'a web search': {
    WebSearchOptions: {
      SearchContextSize: 'low',
      UserLocation: { type: 'approximate', approximate: { city: 'Oslo' } },
    },
  },
  moderation: { Moderation: { model: 'omni-moderation-latest' } },
  'a field that is passed through': { ExtraBody: { function_call: 'none' } },
};

const ENDPOINTS: Record<string, EndpointSpec> = {
  OpenAI: { protocol: 'chat', baseUrl: OPENAI_BASE_URL },
  'a compatible server': { protocol: 'chat', baseUrl: 'http://127.0.0.1/v1' },
};

function bodyFor(endpoint: EndpointSpec, properties) {
  const { request } = checkProperties({ ...BASE, ...properties }, { rules: rulesOf(endpoint) });
  return JSON.parse(new ChatProtocol(endpoint).encode(request).body);
}

(REQUEST_SCHEMA_PATH ? describe : describe.skip)("OpenAI's published request schema", () => {
  let faultsIn;

  beforeAll(() => {
    const { $defs } = JSON.parse(readFileSync(REQUEST_SCHEMA_PATH, 'utf8'));
    // The service refuses unknown fields, which the published schema lets pass.
    const closed = { $defs, $ref: '#/$defs/CreateChatCompletionRequest', unevaluatedProperties: false };
    const validate = new Ajv({ strict: false }).compile(closed);
    faultsIn = (body) => (validate(body) ? [] : validate.errors);
  });

  describe.each(Object.entries(ENDPOINTS))('accepts what we send to %s', (_, endpoint) => {
    test.each(Object.entries(CASES))('for %s', (_, properties) => {
      expect(faultsIn(bodyFor(endpoint, properties))).toEqual([]);
    });
  });

  test.each([{ temperature: 3 }, { maxTokens: 1 }])('refuses %j', (mistake) => {
    expect(faultsIn({ ...bodyFor(ENDPOINTS.OpenAI, {}), ...mistake })).not.toEqual([]);
  });

  test('is shown every property that we know', () => {
    const shown = Object.values(CASES).flatMap((properties) =>
      Object.keys(checkProperties({ ...BASE, ...properties }).request),
    );
    expect(new Set(shown)).toEqual(new Set(Object.keys(requestSchema.shape)));
  });
});

import { checkRequest } from '../../core/providers/endpoints/check-request';
import { limitsOf } from '../../core/providers/endpoints/endpoint';
import { protocolFor } from '../../core/providers/protocols/adapters';
import { requestSchema } from '../../core/request/schema';
import { streams } from '../support/fake-model';
import { converseReply, HI, outputText, responsesReply, useEndpoints } from './support';

const world = useEndpoints();
const RESPONSES = { protocol: 'responses' };
const CONVERSE = { protocol: 'converse' };
const tools = [{ type: 'function', function: { name: 'page' } }];

/** A value for each property that asks for something, after what the property needs. */
const SAMPLES = {
  temperature: [0],
  top_p: [0.5],
  frequency_penalty: [1],
  presence_penalty: [1],
  max_completion_tokens: [20],
  n: [2],
  stop: ['x'],
  seed: [1],
  logit_bias: [{ 1: 1 }],
  logprobs: [true],
  top_logprobs: [2, { logprobs: true }],
  response_format: [{ type: 'json_schema', json_schema: { name: 'a', schema: { type: 'object' } } }],
  tools: [tools],
  tool_choice: ['required', { tools }],
  parallel_tool_calls: [false, { tools }],
  service_tier: ['flex'],
  stream: [true],
  stream_options: [{ include_obfuscation: false }, { stream: true }],
  user: ['ann'],
  reasoning_effort: ['low'],
  verbosity: ['low'],
  store: [true],
  metadata: [{ a: 'b' }],
  safety_identifier: ['a'],
  prompt_cache_key: ['a'],
  prompt_cache_retention: ['24h'],
  prompt_cache_options: [{ ttl: '30m' }],
  modalities: [['text', 'audio']],
  audio: [{ voice: 'alloy', format: 'wav' }],
  prediction: [{ type: 'content', content: 'a' }],
  web_search_options: [{ search_context_size: 'low' }],
  moderation: [{ model: 'a' }],
  extra_body: [{ top_k: 1 }],
};

test.each<any>([RESPONSES, CONVERSE, { server: 'mistral' }])(
  '%j either refuses a property or sends it',
  async (kind) => {
    const endpoint = { protocol: 'chat', baseUrl: world.model.baseUrl, ...kind };
    const protocol = await protocolFor(endpoint);
    const dropped = Object.keys(requestSchema.shape).filter((name) => {
      if (name in HI) return false;
      const [value, needs] = SAMPLES[name];
      const [without, request] = [
        { ...HI, ...needs },
        { ...HI, ...needs, [name]: value },
      ];
      const isTaken = limitsOf(endpoint)[name]?.allows(request) ?? true;
      return isTaken && protocol.encode(request).body === protocol.encode(without).body;
    });
    expect(dropped).toEqual([]);
  },
);

test('a value that changes nothing is taken where its property is not, and is not sent', async () => {
  const endpoint = { protocol: 'chat', server: 'anthropic', baseUrl: world.model.baseUrl } as const;
  await world.client(endpoint).call(checkRequest(endpoint, { ...HI, N: 1, FrequencyPenalty: 0, Store: false }).request);
  expect(world.model.requests[0].body).toEqual(HI);
});

const cut = { type: 'response.output_text.delta', delta: 'Hel' };
test.each<any>([
  ['refused', CONVERSE, converseReply([{ text: 'Blocked' }], 'guardrail_intervened')],
  ['truncated', CONVERSE, converseReply([{ text: 'Hel' }], 'model_context_window_exceeded')],
  ['interrupted', CONVERSE, converseReply([], 'malformed_tool_use')],
  ['interrupted', CONVERSE, { body: {} }],
  ['not_a_completion', CONVERSE, { body: '<html>' }],
  ['too_large', CONVERSE, { status: 400, body: { message: 'Input is too long for requested model.' } }],
  [
    'unauthorized',
    CONVERSE,
    { status: 403, body: { message: 'The security token included in the request is expired' } },
  ],
  ['forbidden', CONVERSE, { status: 403, body: { message: "You don't have access to the model" } }],
  ['refused', RESPONSES, responsesReply([{ type: 'message', content: [{ type: 'refusal', refusal: 'No' }] }])],
  [
    'refused',
    RESPONSES,
    responsesReply([], { status: 'incomplete', incomplete_details: { reason: 'content_filter' } }),
  ],
  [
    'interrupted',
    RESPONSES,
    responsesReply([], { status: 'failed', error: { code: 'server_error', message: 'Oops' } }),
  ],
  ['interrupted', RESPONSES, streams([cut])],
  ['throttled', RESPONSES, streams([cut, { type: 'error', code: 'rate_limit_exceeded', message: 'Slow' }])],
])('%s is the failure in reply %#', async (code, kind, reply) => {
  world.model.reply(reply);
  expect((await world.client(kind).call(HI)).failure?.code).toBe(code);
});

test('a streamed response gives its answer, without the commentary', async () => {
  const { body: response } = responsesReply([
    { ...outputText('Let me see. '), phase: 'commentary' },
    outputText('Hello'),
  ]);
  world.model.reply(streams([cut, { type: 'response.completed', response }]));
  const { answer } = await world.client(RESPONSES).call({ ...HI, stream: true });
  expect(JSON.parse(answer.text).choices[0].message.content).toBe('Hello');
});

test("Converse's cached tokens count as input", async () => {
  world.model.reply(
    converseReply([{ text: 'Hello' }], 'end_turn', { cacheReadInputTokens: 100, cacheWriteInputTokens: 30 }),
  );
  const { usage } = await world.client(CONVERSE).call(HI);
  expect(usage).toMatchObject({ inputTokens: 142, outputTokens: 5, cacheReadTokens: 100, cacheWriteTokens: 30 });
});

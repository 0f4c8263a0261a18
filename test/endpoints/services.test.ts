import { OpenAiBatches } from '../../core/providers/batch-apis/openai';
import { outcomeOfReply } from '../../core/providers/client';
import { Connection } from '../../core/providers/connection';
import { checkBatchRequest } from '../../core/providers/endpoints/batch-api';
import { checkRequest, checkWireRequest } from '../../core/providers/endpoints/check-request';
import { Pacer } from '../../core/providers/pacing/pacer';
import { outputCapOf } from '../../core/providers/prices/worst-case';
import { protocolFor } from '../../core/providers/protocols/adapters';
import { describeFailure } from '../../core/providers/replies/failures';
import { completion, fails, says } from '../support/fake-model';
import { serve } from '../support/http';
import { HI, KEY, useClient, withSchema } from './client';

const world = useClient();
const at = (server, protocol = 'chat'): any => ({ server, protocol, baseUrl: 'https://llm.example.com/v1' });
const sent = async (server, properties, spec = {}) =>
  (await world.call(says('{}'), properties, { server, ...spec })).sent;

test.each([
  [400, { message: 'Your credit balance is too low to use this API' }, 'no_credit', /add credit/],
  [400, { message: 'Input Tokens Exceeded: too many' }, 'too_large', /shorten/],
  [400, { message: 'prompt too long' }, 'too_large', /shorten/],
  [400, { type: 'too_many_prompt_tokens' }, 'too_large', /shorten/],
  [400, { message: 'The provided model identifier is invalid.' }, 'not_found', /model's name/],
  [400, { message: 'Incorrect API key provided' }, 'unauthorized', /key was refused/],
  [400, { message: 'Provider returned error', metadata: { raw: 'No top_k' } }, 'bad_request', /error: No top_k/],
  [400, { message: 'Provider returned error', metadata: { raw: 'prompt is too long' } }, 'too_large', /shorten/],
  [403, { message: 'The role is not authorized to perform aws-marketplace:Subscribe' }, 'forbidden', /administrator/],
  [404, { message: 'Model use case details have not been submitted' }, 'forbidden', /administrator.*form once/],
  [404, { message: 'No endpoints found that can handle the parameters' }, 'not_found', /takes all the properties/],
  [429, { message: 'Too many tokens per day' }, 'throttled', /per day/],
  [503, { message: 'server busy' }, 'server_error', /server busy/],
  [503, { code: 'server_is_overloaded' }, 'server_error', /HTTP 503/],
])('a %d with %j is %s', async (status, error, code, words) => {
  const { failure } = await world.call(fails(status, error));
  expect(failure).toMatchObject({ code, status });
  expect(describeFailure(failure)).toMatch(words);
});

test('Anthropic takes a strict schema alone, and is not sent the default format', async () => {
  const strict = withSchema({ type: 'object' }, { strict: true });
  expect(await sent('anthropic', strict)).toMatchObject(strict);
  expect(await sent('anthropic', { response_format: 'text' })).toEqual(HI);
  expect(() => checkRequest(at('anthropic'), { ...HI, ...withSchema({ type: 'object' }) })).toThrow(/strict schema/);
});

test.each(['seed', 'frequency_penalty'])('Gemini is not given %s, unless it is in extra_body', async (name) => {
  expect(() => checkRequest(at('gemini'), { ...HI, [name]: 1 })).toThrow(`${name} is not supported by Gemini`);
  expect(await sent('gemini', { extra_body: { [name]: 1 } })).toEqual({ ...HI, [name]: 1 });
});

test('OpenRouter is told to refuse what a model lacks, unless the user says otherwise', async () => {
  const providerFor = async (provider?) =>
    (await sent('openrouter', provider && { extra_body: { provider } })).provider;
  expect(await providerFor()).toEqual({ require_parameters: true });
  expect(await providerFor({ sort: 'price' })).toEqual({ require_parameters: true, sort: 'price' });
  expect(await providerFor({ require_parameters: false })).toEqual({ require_parameters: false });
});

test.each([
  { reasoning: 'Hm' },
  { reasoning_content: '' },
  { reasoning_details: [{ type: 'reasoning.text', Signature: 's' }] },
  { content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] }] },
])("an earlier message's %j is passed on, or refused where it cannot be", async (fields) => {
  const messages = [...HI.messages, { role: 'assistant', content: 'Hello', ...fields }, ...HI.messages];
  expect((await sent('generic', { messages })).messages).toEqual(messages);
  if ('reasoning_content' in fields) return;
  expect(() => checkRequest(at('bedrock', 'converse'), { ...HI, messages })).toThrow(/not supported by the Converse/);
});

describe('extra_body with a name that we know', () => {
  test("is sent as Gemini's own extra_body", async () => {
    const own = { extra_body: { google: { cached_content: 'c' } } };
    expect(await sent('gemini', { extra_body: own })).toEqual({ ...HI, ...own });
  });

  test("is sent as a Bedrock model's own reasoning_effort", async () => {
    const own = { reasoning_effort: 'low' };
    const body = await sent('sap-converse', { extra_body: own }, { protocol: 'converse' });
    expect([body.additionalModelRequestFields, body.outputConfig]).toEqual([own, undefined]);
  });

  test.each([{}, { MaxTokens: 50 }])('is sent as max_tokens alone beside %j, and is the cap', async (more) => {
    const properties = { ...HI, ...more, ExtraBody: { max_tokens: '50' } };
    expect(await sent('azure', properties)).toEqual({ ...HI, max_tokens: 50 });
    const { request } = checkRequest(at('azure'), properties);
    expect([outputCapOf(request), checkRequest(at('azure'), request).request]).toEqual([50, request]);
  });
});

test("a Batch input line's own parameters go to a compatible server, and not to OpenAI", () => {
  expect(checkWireRequest(at('vllm'), { ...HI, max_tokens: 5, top_k: 3 })).toEqual({
    request: { ...HI, max_completion_tokens: 5, extra_body: { top_k: 3 } },
    warnings: ['top_k is not a known property, and is sent unchecked'],
  });
  expect(() => checkWireRequest(at('openai'), { ...HI, top_k: 3 })).toThrow(/top_k is not a known property/);
});

describe("Bedrock's guardrail", () => {
  const intervenes = (actions, properties = {}) => {
    const piiEntities = actions.map((action) => ({ action, match: 'Ada Lovelace' }));
    const body = {
      output: { message: { content: [{ text: 'Dear {NAME}' }] } },
      stopReason: 'guardrail_intervened',
      usage: { inputTokens: 12, outputTokens: 5 },
      trace: { guardrail: { outputAssessments: { g: [{ sensitiveInformationPolicy: { piiEntities } }] } } },
    };
    return world.call({ body }, properties, { server: 'bedrock', protocol: 'converse', deployment: 'g:1' });
  };

  test('gives the masked answer, and nothing of what it masked', async () => {
    const outcome = await intervenes(['NONE', 'ANONYMIZED']);
    expect(outcome.read.content).toBe('Dear {NAME}');
    expect(JSON.stringify(outcome)).not.toContain('Lovelace');
  });

  test('does not hide that a masked answer reached the cap', async () => {
    expect((await intervenes(['ANONYMIZED'], { max_tokens: 5 })).failure.code).toBe('truncated');
  });

  test.each([[['ANONYMIZED', 'BLOCKED']], [[]]])('blocks with the actions %j', async (actions) => {
    expect((await intervenes(actions)).failure).toMatchObject({ code: 'refused', isGuardrailBlock: true });
  });
});

test("Mistral's limits are read from its headers", () => {
  const pacer = new Pacer({ maxInFlight: 9 });
  const headers = { 'x-ratelimit-limit-req-minute': '60', 'x-ratelimit-limit-tokens-minute': '50000' };
  pacer.settle(pacer.send({ promptCharacters: 9, outputCap: 9 }, 0), { outcome: 'answered', headers }, 1);
  expect(pacer.quota).toEqual({ requestsPerMinute: 60, tokensPerMinute: 50_000 });
});

describe('Batch APIs', () => {
  test("Bedrock's takes a schema, and no cache point", () => {
    const check = (more) => () => checkBatchRequest(at('bedrock', 'converse'), { ...HI, ...more });
    const content = [{ type: 'text', text: 'Hi', cache_control: { type: 'ephemeral' } }];
    expect(check(withSchema({ type: 'object' }))).not.toThrow();
    expect(check({ messages: [{ role: 'user', content }] })).toThrow(/no cache_control/);
  });

  async function withBatches(spec, reply, use) {
    const bodies: any[] = [];
    const server = await serve((_, raw, response) => {
      bodies.push(String(raw));
      response.end(reply);
    });
    const endpoint = { ...spec, baseUrl: server.url, apiKey: { variable: 'KEY' } };
    const connection = new Connection(endpoint, { readSecret: async () => KEY, timeoutMs: 10_000 });
    try {
      await use(new OpenAiBatches(endpoint, {}, connection), connection, bodies);
    } finally {
      await connection.close();
      server.close();
    }
  }

  test("Azure's Responses batches are created for /chat/completions", () =>
    withBatches(at('azure', 'responses'), '{"id":"b","status":"processed"}', async (batches, _, bodies) => {
      await batches.create({ name: 'n', file: 'f' });
      expect([JSON.parse(bodies.at(-1)).endpoint, batches.line('1', {}).url]).toEqual([
        '/chat/completions',
        '/v1/responses',
      ]);
    }));

  test('a result that echoes the key or nests too deep affects its own row alone', () => {
    const line = (body) => JSON.stringify({ custom_id: 'a', response: { status_code: 200, body } });
    const deep = line(completion('Hi', { id: 'deep' })).replace('"deep"', '['.repeat(8000) + ']'.repeat(8000));
    return withBatches(at('openai'), `${deep}\n${line(completion(KEY))}\n`, async (batches, connection) => {
      const outcomes: any[] = [];
      for await (const { reply } of batches.results('file')) {
        const whole = { status: 200, headers: {}, body: JSON.stringify(reply.body) };
        outcomes.push(outcomeOfReply(HI as any, whole, await protocolFor(at('openai')), connection));
      }
      expect(outcomes[0]).toMatchObject({ failure: { code: 'not_a_completion' }, usage: { inputTokens: 12 } });
      expect(outcomes[1].answer.completion.choices[0].message.content).toBe('<key>');
    });
  });
});

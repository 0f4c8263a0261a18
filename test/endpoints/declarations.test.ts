import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { ChatCompletion, ModelEndpoint, ModelServer, OpenAiApi } from 'cdk-chat-completions';
import { baseUrlOf, priceProviderOf } from '../../core/providers/endpoints/endpoint';
import { withSupportTable } from '../../scripts/endpoint-table';
import { ROOT } from '../support/cli';
import { says } from '../support/fake-model';
import { asking, newStack } from '../support/world';
import { secret, useEndpoints } from './support';

const world = useEndpoints();

function declare(endpoint, properties = {}) {
  const stack = newStack();
  new ChatCompletion(stack, 'Review', {
    endpoint: endpoint(secret(stack, 'openai')),
    properties: asking('Hi', properties),
  });
  return stack;
}

const bedrock = (options?) => () => ModelEndpoint.bedrock(options);
const responses = (apiKey) => ModelEndpoint.openAi({ apiKey, api: OpenAiApi.RESPONSES });
const at = (baseUrl, options?) => (apiKey) => ModelEndpoint.openAiCompatible({ baseUrl, apiKey, ...options });
const gateway = (options) => at('https://llm.example.com/v1', options);
const azure = (options) => (apiKey) =>
  ModelEndpoint.azureOpenAi({ baseUrl: 'https://r.openai.azure.com', apiKey, ...options });
const image = { type: 'image_url', image_url: { url: 'https://example.com/a.png' } };
const Tools = [{ type: 'function', function: { name: 'page' } }];

test.each<any>([
  [/Seed is not supported by .*Amazon Bedrock/, bedrock(), { Seed: 1 }],
  [/Temperature is beyond .*Amazon Bedrock takes \(0 to 1\)/, bedrock(), { Temperature: 1.5 }],
  [/ToolChoice is beyond .*Amazon Bedrock/, bedrock(), { Tools, ToolChoice: 'none' }],
  [
    /content\[0\] is not taken by .*Amazon Bedrock.*data: URL/,
    bedrock(),
    { Messages: [{ role: 'user', content: [image] }] },
  ],
  [/Messages must open with a user message/, bedrock(), { Messages: [{ role: 'system', content: 'Hi' }] }],
  [/Stop is not supported by the Responses API of OpenAI/, responses, { Stop: 'x' }],
  [/Messages\[0\].name is not supported/, responses, { Messages: [{ role: 'user', content: 'Hi', name: 'ann' }] }],
  [/Seed is not supported by Anthropic/, at('https://api.anthropic.com/v1'), { Seed: 1 }],
  [/Store is not supported by Mistral/, gateway({ server: ModelServer.MISTRAL }), { Store: true }],
  [/N is not supported by Ollama/, at('http://localhost:11434/v1'), { N: 2 }],
  [/X-Api-Key holds a credential.*secretHeaders/, gateway({ headers: { 'X-Api-Key': 'k' } }), {}],
  [/Helicone-Auth holds a credential/, gateway({ headers: { 'Helicone-Auth': 'k' } }), {}],
  [/x-functions-key holds a credential/, gateway({ headers: { 'x-functions-key': 'k' } }), {}],
  [/x-portkey-virtual-key holds a credential/, gateway({ headers: { 'x-portkey-virtual-key': 'k' } }), {}],
  [/X-Team holds a line break/, gateway({ headers: { 'X-Team': 'a\nb' } }), {}],
  [/proxy URL of proxy:3128 holds a credential/, gateway({ proxy: { url: 'http://ann:pw@proxy:3128' } }), {}],
  [/plain HTTP/, at('http://localhost/v1', { proxy: { url: 'http://proxy:3128' } }), {}],
  [/holds no certificate/, gateway({ caBundle: './ca.pem' }), {}],
  [/holds a private key/, gateway({ caBundle: '-----BEGIN PRIVATE KEY-----' }), {}],
  [/over 16 KB/, gateway({ caBundle: 'x'.repeat(20_000) }), {}],
  [/apiVersion needs a deployment/, azure({ apiVersion: '2024-10-21' }), {}],
  [/either apiKey or entra/, azure({ apiKey: undefined }), {}],
  [
    /deployment is not a name/,
    (serviceKey) => ModelEndpoint.sapAiCore({ serviceKey, deploymentId: 'https://x/d1' }),
    {},
  ],
  [/Frankfurt is no Region/, bedrock({ region: 'Frankfurt' }), {}],
  [/guardrail has no id or no version/, bedrock({ guardrail: { id: 'g', version: 'latest' } }), {}],
])('synth stops with %s', (message, endpoint, properties) => {
  expect(() => declare(endpoint, properties)).toThrow(message);
});

test('the warning about tools while reasoning is for Chat Completions alone', () => {
  const warnings = (endpoint) =>
    Annotations.fromStack(declare(endpoint, { Model: 'gpt-5.6', Tools })).findWarning(
      '*',
      Match.stringLikeRegexp('reasons'),
    );
  expect([warnings(gateway({})).length, warnings(responses).length]).toEqual([1, 0]);
});

test.each([
  ['https://r.openai.azure.com/', '/openai/v1'],
  ['https://r.openai.azure.com/openai/v1/', '/openai/v1'],
  ['https://r.openai.azure.com/openai/v1/chat/completions', '/openai/v1'],
  ['https://r.cognitiveservices.azure.com/openai/responses?api-version=2025-04-01-preview', '/openai/v1'],
  ['https://r.services.ai.azure.com/api/projects/shop', '/openai/v1'],
  ['https://r.services.ai.azure.com/models/chat/completions?api-version=2024-05-01-preview', '/openai/v1'],
  [
    'https://r.openai.azure.com/openai/deployments/p/chat/completions?api-version=v9',
    '/openai/deployments/p?api-version=v9',
  ],
  ['https://apim.example.com/team/openai/deployments/p', '/team/openai/deployments/p?api-version=2024-10-21'],
])("Azure's %s is called at %s", (baseUrl, path) => {
  expect(baseUrlOf({ protocol: 'chat', server: 'azure', baseUrl }).href).toBe(new URL(path, baseUrl).href);
});

test.each<any>([
  ['SAP', (stack, deploymentId) => ModelEndpoint.sapAiCore({ serviceKey: secret(stack, 'sap'), deploymentId })],
  [
    'Azure',
    (stack, deployment) =>
      ModelEndpoint.azureOpenAi({ baseUrl: world.origin, apiKey: secret(stack, 'openai'), deployment }),
  ],
])('a deploy-time %s deployment needs no Model, and only a new deployment asks afresh', async (_, endpoint) => {
  world.model.reply(says('Hello'));
  for (const [Id, Model] of [['d1'], ['d1', 'gpt-4o'], ['d2', 'gpt-4o']]) {
    const props = (stack) => ({
      endpoint: endpoint(stack, new CfnParameter(stack, 'Id').valueAsString),
      properties: asking('Hi', { Model }),
    });
    expect((await world.deploy(props, undefined, { parameters: { Id } })).status).toMatch(/^(CREATE|UPDATE)_COMPLETE/);
  }
  expect(world.model.requests.map(({ path, body }) => body.model ?? path.split('/')[4])).toEqual(['d1', 'd2']);
});

test.each([
  ['https://api.openai.com/v1', 'openai'],
  ['https://r.openai.azure.com/openai/v1', 'azure'],
  ['https://generativelanguage.googleapis.com/v1beta/openai', 'google'],
  ['https://openrouter.ai/api/v1', 'openrouter'],
  ['http://localhost:11434/v1', undefined],
])('%s is priced as %s', (baseUrl, provider) => {
  expect(priceProviderOf({ protocol: 'chat', baseUrl })).toBe(provider);
});

test("the docs' table is current; `npm run docs` rewrites it", () => {
  const page = readFileSync(join(ROOT, 'docs/endpoints.md'), 'utf8');
  expect(page).toBe(withSupportTable(page));
});

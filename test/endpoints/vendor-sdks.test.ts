import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { BedrockRuntimeClient, ConverseCommand } from '@aws-sdk/client-bedrock-runtime';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import OpenAI, { AzureOpenAI } from 'openai';
import { checkRequest } from '../../core/providers/endpoints/check-request';
import { sapEndpoint } from '../../core/providers/endpoints/sap';
import { ROOT } from '../support/cli';
import { API_KEY } from '../support/world';
import { DIALECTS, HI, useEndpoints } from './support';

// Each test sends one request twice: first through us, then through the vendor's own SDK.

const world = useEndpoints();
const apiKey = { id: 'openai' };
const PNG = Buffer.from('not really a PNG');
const imageUrl = `data:image/png;base64,${PNG.toString('base64')}`;
const schema = { type: 'object', properties: { b: { const: null }, a: { type: 'string' } } };

const CONVERSATION = {
  model: 'eu.anthropic.claude-v1:0',
  messages: [
    { role: 'system', content: 'Be brief' },
    {
      role: 'user',
      content: [
        { type: 'text', text: 'What is “this”?' },
        { type: 'image_url', image_url: { url: imageUrl } },
      ],
    },
    {
      role: 'assistant',
      tool_calls: [{ type: 'function', id: 'c1', function: { name: 'look', arguments: '{"a":"x"}' } }],
    },
    { role: 'tool', tool_call_id: 'c1', content: 'A cat' },
    { role: 'user', content: 'And?' },
  ],
  temperature: 0,
  max_completion_tokens: 20,
  reasoning_effort: 'low',
  tools: [{ type: 'function', function: { name: 'look', description: 'Looks', parameters: schema } }],
  tool_choice: { type: 'function', function: { name: 'look' } },
  response_format: { type: 'json_schema', json_schema: { name: 'verdict', schema } },
} as any;

async function ours(spec, properties) {
  const endpoint = { protocol: 'chat', baseUrl: world.model.baseUrl, ...spec };
  await world.client(endpoint).call(checkRequest(endpoint, properties).request);
}

function expectAlike(requests, ...names) {
  const [own, theirs] = requests.map(({ path, headers, body }) => ({
    path,
    headers: ['content-type', 'authorization', ...names].map((name) => headers[name]),
    body,
  }));
  expect(own).toEqual(theirs);
}

/** For the SDKs that ship only as ES modules. */
const inModule = (source, env = {}) =>
  promisify(execFile)(process.execPath, ['--input-type=module', '-e', source], {
    cwd: ROOT,
    env: { ...process.env, ...env },
  });

test("OpenAI's Chat Completions", async () => {
  await ours({ server: 'openai', apiKey }, CONVERSATION);
  await new OpenAI({ baseURL: world.model.baseUrl, apiKey: API_KEY }).chat.completions.create(CONVERSATION);
  expectAlike(world.model.requests);
});

test("OpenAI's Responses", async () => {
  world.model.reply(DIALECTS.responses.says('Hello'));
  await ours({ protocol: 'responses', server: 'openai', apiKey }, CONVERSATION);
  await new OpenAI({ baseURL: world.model.baseUrl, apiKey: API_KEY }).responses.create({
    model: CONVERSATION.model,
    input: [
      { role: 'system', content: 'Be brief' },
      {
        role: 'user',
        content: [
          { type: 'input_text', text: 'What is “this”?' },
          { type: 'input_image', image_url: imageUrl, detail: 'auto' },
        ],
      },
      { type: 'function_call', call_id: 'c1', name: 'look', arguments: '{"a":"x"}' },
      { type: 'function_call_output', call_id: 'c1', output: 'A cat' },
      { role: 'user', content: 'And?' },
    ],
    temperature: 0,
    max_output_tokens: 20,
    reasoning: { effort: 'low' },
    tools: [{ type: 'function', name: 'look', description: 'Looks', parameters: schema, strict: false }],
    tool_choice: { type: 'function', name: 'look' },
    text: { format: { type: 'json_schema', name: 'verdict', schema, strict: false } },
    store: false,
  });
  expectAlike(world.model.requests);
});

test("an Azure deployment's URL", async () => {
  const target = { deployment: 'prod', apiVersion: '2024-10-21' };
  await ours({ server: 'azure', baseUrl: world.origin, apiKey, ...target }, CONVERSATION);
  const azure = new AzureOpenAI({ endpoint: world.origin, apiKey: API_KEY, ...target });
  await azure.chat.completions.create({ ...CONVERSATION, model: 'prod' });
  expectAlike(world.model.requests, 'api-key');
});

test("Bedrock's Converse, and its signature", async () => {
  world.model.reply(DIALECTS.converse.says('Hello'));
  const more = { stop: 'END', top_p: 0.5, service_tier: 'flex', metadata: { team: 'shop' }, extra_body: { top_k: 5 } };
  await ours(
    { protocol: 'converse', server: 'bedrock', baseUrl: world.origin, deployment: 'g:1' },
    { ...CONVERSATION, ...more },
  );
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const sdk = new BedrockRuntimeClient({ endpoint: world.origin, credentials, requestHandler: new NodeHttpHandler() });
  await sdk.send(
    new ConverseCommand({
      modelId: CONVERSATION.model,
      system: [{ text: 'Be brief' }],
      messages: [
        { role: 'user', content: [{ text: 'What is “this”?' }, { image: { format: 'png', source: { bytes: PNG } } }] },
        { role: 'assistant', content: [{ toolUse: { toolUseId: 'c1', name: 'look', input: { a: 'x' } } }] },
        {
          role: 'user',
          content: [{ toolResult: { toolUseId: 'c1', content: [{ text: 'A cat' }] } }, { text: 'And?' }],
        },
      ],
      inferenceConfig: { maxTokens: 20, temperature: 0, topP: 0.5, stopSequences: ['END'] },
      toolConfig: {
        tools: [{ toolSpec: { name: 'look', description: 'Looks', inputSchema: { json: schema } } }],
        toolChoice: { tool: { name: 'look' } },
      },
      outputConfig: {
        effort: 'low',
        textFormat: {
          type: 'json_schema',
          structure: { jsonSchema: { name: 'verdict', schema: JSON.stringify(schema) } },
        },
      },
      guardrailConfig: { guardrailIdentifier: 'g', guardrailVersion: '1', trace: 'enabled' },
      serviceTier: { type: 'flex' },
      requestMetadata: { team: 'shop' },
      additionalModelRequestFields: { top_k: 5 },
    }),
  );
  const [own, theirs] = world.model.requests;
  expect([own.path, own.body]).toEqual([theirs.path, theirs.body]);

  // The two send different headers, so the SDK's signer is given ours.
  const { authorization, connection: _, ...headers } = own.headers;
  const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const signer: any = await sdk.config.signer();
  const unsignableHeaders = new Set(['x-amz-content-sha256']);
  const signed = await signer.sign(
    { method: 'POST', path: own.path, headers, body: own.raw },
    { signingDate, unsignableHeaders },
  );
  expect(authorization).toBe(signed.headers.authorization);
  sdk.destroy();
});

test("SAP AI Core's chat", async () => {
  const { model: _, ...request } = CONVERSATION;
  await ours(
    sapEndpoint({ server: 'sap', serviceKey: { id: 'sap' }, deploymentId: 'd1', resourceGroup: 'shop' }),
    request,
  );
  // SAP's SDK gets tokens over https alone, so it is handed the one that we got.
  const destination = { url: world.origin, headers: { authorization: 'Bearer marked-token-1' } };
  await inModule(`
    import { AzureOpenAiChatClient } from '@sap-ai-sdk/foundation-models';
    const client = new AzureOpenAiChatClient({ deploymentId: 'd1', resourceGroup: 'shop' }, ${JSON.stringify(destination)});
    await client.run(${JSON.stringify(request)});`);
  expectAlike(world.model.requests, 'ai-resource-group');
});

test("Mistral's chat", async () => {
  await ours({ server: 'mistral', apiKey }, { ...HI, MaxTokens: 10, Seed: 7, TopP: 0.5, Stream: false, Store: false });
  await inModule(`
    import { Mistral } from '@mistralai/mistralai';
    const mistral = new Mistral({ serverURL: '${world.origin}', apiKey: '${API_KEY}' });
    await mistral.chat.complete({ ...${JSON.stringify(HI)}, maxTokens: 10, randomSeed: 7, topP: 0.5 });`);
  expectAlike(world.model.requests);
});

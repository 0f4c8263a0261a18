import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ModelEndpoint, ModelServer, OpenAiApi, SapModelFamily } from 'cdk-chat-completions';
import { ModelClient } from '../../core/providers/client';
import { callsTool, fails, says } from '../support/fake-model';
import { serve } from '../support/http';
import { API_KEY, useWorld } from '../support/world';

export const CLIENT_SECRET = 'marked+client$secret=0123';
export { HI } from './client';

export const secret = (scope, name) => Secret.fromSecretNameV2(scope, `Secret${scope.node.children.length}`, name);

export function responsesReply(output, more = {}) {
  const usage = { input_tokens: 12, output_tokens: 5, total_tokens: 17 };
  return {
    body: { id: 'resp_1', object: 'response', model: 'm', status: 'completed', error: null, output, usage, ...more },
  };
}

export const outputText = (text) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });

export function converseReply(content, stopReason = 'end_turn', usage = {}) {
  const output = { message: { role: 'assistant', content } };
  return { body: { output, stopReason, usage: { inputTokens: 12, outputTokens: 5, totalTokens: 17, ...usage } } };
}

/** How each protocol words the same replies. */
export const DIALECTS = {
  chat: {
    says,
    callsTool,
    truncated: says('', { choice: { finish_reason: 'length' } }),
    fails: (status, message) => fails(status, { message }),
  },
  responses: {
    says: (text) => responsesReply([{ type: 'reasoning', summary: [] }, outputText(text)]),
    callsTool: (name, args) =>
      responsesReply([{ type: 'function_call', call_id: 'call_1', name, arguments: JSON.stringify(args) }]),
    truncated: responsesReply([], { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } }),
    fails: (status, message) => fails(status, { message }),
  },
  converse: {
    says: (text) => converseReply([{ reasoningContent: { reasoningText: { text: 'Hm' } } }, { text }]),
    callsTool: (name, input) => converseReply([{ toolUse: { toolUseId: 'call_1', name, input } }], 'tool_use'),
    truncated: converseReply([], 'max_tokens'),
    fails: (status, message) => ({ status, body: { message } }),
  },
};

/** An OAuth service that numbers its tokens. It gives the replies in `script` first. */
async function startTokenService() {
  const service = { requests: [] as any[], script: [] as any[], issued: 0, expiresIn: 7199 };
  const server = await serve(({ url: path, headers }, raw, response) => {
    service.requests.push({ path, headers, form: Object.fromEntries(new URLSearchParams(raw.toString())) });
    const {
      status = 200,
      body,
      reset,
    } = service.script.shift() ?? {
      body: { access_token: `marked-token-${++service.issued}`, token_type: 'bearer', expires_in: service.expiresIn },
    };
    if (reset) response.destroy();
    else response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  return Object.assign(service, server);
}

/** The usual world, with a token service and the secrets `entra` and `sap`. */
export function useEndpoints() {
  const clients: ModelClient[] = [];
  const world = Object.assign(useWorld(), {
    tokens: undefined as unknown as Awaited<ReturnType<typeof startTokenService>>,
    origin: '',
    serviceKey: {} as any,

    /** A client in this process, as a batch has. */
    client(spec, readSecret = async ({ id }: any) => world.cloud.aws.secrets.get(id)?.value as string) {
      const endpoint = { protocol: 'chat', baseUrl: world.model.baseUrl, ...spec };
      clients.push(new ModelClient(endpoint, { readSecret, timeoutMs: 10_000 }));
      return clients.at(-1) as any;
    },
  });
  beforeEach(async () => {
    world.tokens = await startTokenService();
    world.origin = new URL(world.model.baseUrl).origin;
    world.serviceKey = {
      clientid: 'sb-1!b2|aicore!b3',
      clientsecret: CLIENT_SECRET,
      url: world.tokens.url,
      serviceurls: { AI_API_URL: world.origin },
    };
    world.cloud.aws.secrets.set('entra', { value: CLIENT_SECRET });
    world.cloud.aws.secrets.set('sap', { value: JSON.stringify(world.serviceKey) });
  });
  afterEach(async () => {
    world.tokens.close();
    await Promise.all(clients.splice(0).map((client) => client.close()));
  });
  return world;
}

const bearer = { authorization: `Bearer ${API_KEY}` };
const token = { authorization: 'Bearer marked-token-1' };
const azure = (more) => (stack, world, options) =>
  ModelEndpoint.azureOpenAi({ baseUrl: world.origin, apiKey: secret(stack, 'openai'), ...more, ...options });
const sap = (modelFamily) => (stack, _, options) =>
  ModelEndpoint.sapAiCore({ serviceKey: secret(stack, 'sap'), deploymentId: 'd1', modelFamily, ...options });
const compatible = (more) => (stack, world, options) => world.endpoint(stack, { ...more, ...options });

/** Every kind of endpoint, with where its call must arrive, its credentials, and its cap of 20. */
export const ENDPOINTS: any[] = [
  ...Object.values(ModelServer).map((server) => ({
    name: server,
    make: compatible({ server }),
    path: '/v1/chat/completions',
    headers: bearer,
    cap: server === ModelServer.OPENAI ? { max_completion_tokens: 20 } : { max_tokens: 20 },
  })),
  {
    name: 'the Responses API',
    dialect: DIALECTS.responses,
    make: compatible({ server: ModelServer.OPENAI, api: OpenAiApi.RESPONSES }),
    path: '/v1/responses',
    headers: bearer,
    cap: { max_output_tokens: 20 },
  },
  {
    name: 'an Azure deployment with a key',
    make: azure({ deployment: 'prod', apiVersion: '2024-10-21' }),
    path: '/openai/deployments/prod/chat/completions?api-version=2024-10-21',
    headers: { 'api-key': API_KEY },
    cap: { max_completion_tokens: 20 },
  },
  {
    name: "Azure's Responses API",
    dialect: DIALECTS.responses,
    make: azure({ api: OpenAiApi.RESPONSES }),
    path: '/openai/v1/responses',
    headers: { 'api-key': API_KEY },
    cap: { max_output_tokens: 20 },
  },
  {
    name: 'Azure with Entra',
    make(stack, world, options) {
      const entra = {
        tenantId: 't',
        clientId: 'c',
        clientSecret: secret(stack, 'entra'),
        authorityHost: world.tokens.url,
      };
      return ModelEndpoint.azureOpenAi({ baseUrl: world.origin, entra, ...options });
    },
    path: '/openai/v1/chat/completions',
    headers: token,
    cap: { max_completion_tokens: 20 },
  },
  {
    name: 'Bedrock',
    dialect: DIALECTS.converse,
    make: (_, world, options) => ModelEndpoint.bedrock({ baseUrl: world.origin, ...options }),
    path: '/model/gpt-4o-mini/converse',
    headers: { authorization: expect.stringContaining('/us-east-1/bedrock/aws4_request') },
    cap: { inferenceConfig: { maxTokens: 20 } },
  },
  {
    name: 'SAP',
    make: sap(undefined),
    path: '/v2/inference/deployments/d1/chat/completions?api-version=2024-10-21',
    headers: { ...token, 'ai-resource-group': 'default' },
    cap: { max_completion_tokens: 20 },
  },
  {
    name: 'Mistral at SAP',
    make: sap(SapModelFamily.MISTRAL),
    path: '/v2/inference/deployments/d1/chat/completions',
    headers: token,
    cap: { max_tokens: 20 },
  },
  {
    name: 'Claude at SAP',
    dialect: DIALECTS.converse,
    make: sap(SapModelFamily.CONVERSE),
    path: '/v2/inference/deployments/d1/converse',
    headers: token,
    cap: { inferenceConfig: { maxTokens: 20 } },
  },
].map((endpoint) => ({ dialect: DIALECTS.chat, ...endpoint }));

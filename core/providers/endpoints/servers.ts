import { isObject, type JsonObject } from '../../json';
import type { Rule } from '../../request/findings';
import type { PropertyName } from '../../request/schema';
import { STRICT_SCHEMA_RULES } from '../../request/strict-schemas';
import type { Fixes } from '../replies/failures';
import { azureDeployment, normalizeAzureUrl } from './azure-url';
import { type Limits, lacks, only, temperatureUpTo } from './limits';
import type { EndpointSpec, ServerName } from './spec';

export type BatchApiName = 'openai' | 'azure' | 'bedrock';

/** How one kind of server departs from the others. */
export interface Server {
  readonly label: string;
  /** Where it usually is, and the variable that usually holds its key. */
  readonly home?: { readonly baseUrl: string; readonly keyVariable?: string };
  /** Recognises the server where the user does not name it. */
  readonly address?: RegExp;
  /** Its id in @pydantic/genai-prices. */
  readonly priceProvider?: string;
  /** Its Batch API, which answers within a day at half price. */
  readonly batchApi?: BatchApiName;
  /** The header that takes the bare key, where that is not a Bearer token. */
  readonly keyHeader?: string;
  /** Its own names for Chat Completions fields. Some servers ignore the other name, and some refuse it. */
  readonly renames?: Partial<Record<PropertyName, string>>;
  readonly limits?: Limits;
  readonly rules?: readonly Rule[];
  /** Rules that hold in its Chat Completions API alone. */
  readonly chatRules?: readonly Rule[];
  /** What to do about a failure here, where the usual advice would mislead. */
  readonly fixes?: Fixes;
  /** Whether the model is in the URL, so that the body must not name one. */
  readonly omitsModel?: boolean;
  /** Whether it drops the part of a prompt that does not fit its context, and answers all the same. */
  readonly dropsOverflow?: boolean;
  /** Whether it takes no parameters beyond the ones that we know. */
  readonly hasNoOwnParameters?: boolean;
  /** Adds what every request to it needs. */
  amendBody?(body: JsonObject): JsonObject;
  /** The deployment that picks the model, whatever the request says. */
  fixedModel?(endpoint: EndpointSpec): string | undefined;
  normalizeUrl?(url: URL, endpoint: EndpointSpec): void;
}

const METADATA_NEEDS_STORE: Rule = {
  reads: ['metadata', 'store'],
  *check({ store }) {
    if (!store) yield { path: ['metadata'], message: 'is taken only with store: true; set that, or remove it' };
  },
};

const USES_MAX_TOKENS = { max_completion_tokens: 'max_tokens' };

/** Features of OpenAI's platform rather than of a model. */
const PLATFORM = [
  'verbosity',
  'store',
  'safety_identifier',
  'prompt_cache_retention',
  'prompt_cache_options',
  'web_search_options',
  'moderation',
] as const;
const HOSTED = [
  ...PLATFORM,
  'metadata',
  'prompt_cache_key',
  'prediction',
  'service_tier',
  'modalities',
  'audio',
] as const;
const TOKEN_LEVEL = ['logit_bias', 'logprobs', 'top_logprobs'] as const;

const MISTRAL = {
  renames: { ...USES_MAX_TOKENS, seed: 'random_seed' },
  limits: {
    ...lacks(...PLATFORM, ...TOKEN_LEVEL, 'user', 'stream_options', 'modalities', 'audio'),
    temperature: temperatureUpTo(1.5),
  },
};

const SAP_FIXES: Fixes = {
  unauthorized: 'a fresh token was refused; check that the service key is current',
  forbidden: 'access was denied; check the resource group',
  not_found: 'check the deployment id, its resource group and its model family, and that it is running',
};
const SAP = { fixes: SAP_FIXES, omitsModel: true, fixedModel: ({ deployment }: EndpointSpec) => deployment };

export const SERVERS: Readonly<Record<ServerName, Server>> = {
  openai: {
    label: 'OpenAI',
    home: { baseUrl: 'https://api.openai.com/v1', keyVariable: 'OPENAI_API_KEY' },
    address: /^https:\/\/([\w-]+\.)?api\.openai\.com\//,
    priceProvider: 'openai',
    batchApi: 'openai',
    rules: STRICT_SCHEMA_RULES,
    chatRules: [METADATA_NEEDS_STORE],
    hasNoOwnParameters: true,
  },
  azure: {
    label: 'Azure OpenAI',
    address: /^https:\/\/[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com\/openai\/v1\//,
    priceProvider: 'azure',
    batchApi: 'azure',
    keyHeader: 'api-key',
    rules: STRICT_SCHEMA_RULES,
    fixes: { not_found: "check that the deployment, or else Model, is a deployment's name on this resource" },
    fixedModel: azureDeployment,
    normalizeUrl: normalizeAzureUrl,
  },
  bedrock: {
    label: 'Amazon Bedrock',
    priceProvider: 'aws',
    batchApi: 'bedrock',
    fixes: {
      unauthorized: 'the AWS credentials were refused; renew them',
      forbidden: 'access was denied; check that this account may use this model in this Region',
      not_found: "check the model's id, and that this Region offers it",
    },
  },
  sap: { label: 'SAP AI Core', ...SAP, rules: STRICT_SCHEMA_RULES },
  'sap-converse': { label: 'SAP AI Core', ...SAP },
  'sap-mistral': { label: 'SAP AI Core', ...MISTRAL, fixes: SAP_FIXES },
  anthropic: {
    label: 'Anthropic',
    home: { baseUrl: 'https://api.anthropic.com/v1', keyVariable: 'ANTHROPIC_API_KEY' },
    address: /^https:\/\/api\.anthropic\.com\//,
    priceProvider: 'anthropic',
    renames: USES_MAX_TOKENS,
    limits: {
      ...lacks(...HOSTED, ...TOKEN_LEVEL, 'seed', 'n', 'frequency_penalty', 'presence_penalty'),
      ...lacks('user', 'reasoning_effort'),
      temperature: temperatureUpTo(1),
      response_format: only('text, or a strict schema', ({ response_format: format }) =>
        format?.type === 'json_schema' ? format.json_schema.strict === true : format?.type === 'text',
      ),
      tools: only(
        'no strict tools',
        ({ tools = [] }) => !tools.some((tool) => 'function' in tool && tool.function.strict),
      ),
    },
  },
  gemini: {
    label: 'Gemini',
    home: { baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai', keyVariable: 'GEMINI_API_KEY' },
    address: /^https:\/\/generativelanguage\.googleapis\.com\//,
    priceProvider: 'google',
    renames: USES_MAX_TOKENS,
    limits: lacks(...PLATFORM, 'metadata', 'prompt_cache_key', 'prediction', 'logit_bias', 'seed', 'frequency_penalty'),
  },
  mistral: {
    label: 'Mistral',
    home: { baseUrl: 'https://api.mistral.ai/v1', keyVariable: 'MISTRAL_API_KEY' },
    address: /^https:\/\/(api|codestral)\.mistral\.ai\//,
    priceProvider: 'mistral',
    ...MISTRAL,
  },
  openrouter: {
    label: 'OpenRouter',
    home: { baseUrl: 'https://openrouter.ai/api/v1', keyVariable: 'OPENROUTER_API_KEY' },
    address: /^https:\/\/openrouter\.ai\//,
    priceProvider: 'openrouter',
    // Without this it silently drops the properties that a model lacks.
    amendBody: (body) => ({
      ...body,
      provider: { require_parameters: true, ...(isObject(body.provider) && body.provider) },
    }),
    renames: USES_MAX_TOKENS,
  },
  ollama: {
    label: 'Ollama',
    home: { baseUrl: 'http://localhost:11434/v1' },
    address: /^https?:\/\/[^/]+:11434\//,
    dropsOverflow: true,
    renames: USES_MAX_TOKENS,
    limits: lacks(...HOSTED, 'tool_choice', 'parallel_tool_calls', 'n', 'logit_bias'),
    fixes: { not_found: 'pull the model with `ollama pull`, and check that the base URL ends in /v1' },
  },
  vllm: {
    label: 'vLLM',
    home: { baseUrl: 'http://localhost:8000/v1' },
    renames: USES_MAX_TOKENS,
    limits: lacks(...HOSTED),
  },
  'llama.cpp': {
    label: 'llama.cpp',
    home: { baseUrl: 'http://localhost:8080/v1' },
    renames: USES_MAX_TOKENS,
    limits: lacks(...HOSTED),
  },
  generic: { label: 'this server', renames: USES_MAX_TOKENS },
};

export function serverAt(baseUrl: string): ServerName {
  const known = Object.entries(SERVERS).find(([, server]) => server.address?.test(`${baseUrl}/`));
  return (known?.[0] as ServerName | undefined) ?? 'generic';
}

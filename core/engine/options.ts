import * as z from 'zod';
import { readSecret } from '../aws/secrets';
import { MAX_REPAIRS } from '../contracts/repairs';
import { describeIssues, UserError } from '../errors';
import { isObject, type JsonObject, mapValues } from '../json';
import type { SecretReader } from '../providers/auth/ports';
import { SERVERS } from '../providers/endpoints/servers';
import type { EndpointSpec, SecretReference, ServerName } from '../providers/endpoints/spec';
import type { AnsweringSpec } from '../storage/origin';
import type { BatchOptions, CallOptions, Endpoint } from './api';
import { type EndpointSettings, endpointFromEnvironment } from './local/endpoint';

const text = z.string().optional();
const flag = z.boolean().optional();
const texts = z.record(z.string(), z.string()).optional();

export const amount = z.number().nonnegative();
export const price = z.strictObject({ input: amount, output: amount }).optional();

const endpoint = z.strictObject({
  baseUrl: text,
  apiKey: text,
  server: z.enum(Object.keys(SERVERS) as ServerName[]).optional(),
  responses: flag,
  deployment: text,
  apiVersion: text,
  resourceGroup: text,
  region: text,
  roleArn: text,
  guardrail: text,
  headers: texts,
  secretHeaders: texts,
  proxy: text,
  proxyAuth: text,
  caBundle: text,
  allowInsecureHttp: flag,
});

/** Strict, as a misspelt budget would otherwise leave the spend unbounded. */
export const callOptions = z.strictObject({
  endpoint,
  repairs: z.int().min(0).max(MAX_REPAIRS).optional(),
  acceptTruncated: flag,
  fallbacks: z.array(z.strictObject({ model: z.string().min(1), endpoint: endpoint.optional(), price })).optional(),
  properties: z.custom<JsonObject>(isObject, 'give an object with Model and Messages'),
  signal: z.instanceof(AbortSignal).optional(),
});

export const savings = z.strictObject({
  agreement: z.number(),
  pack: flag,
  cheaperModel: z.string().min(1).optional(),
  cheaperEndpoint: endpoint.optional(),
  cheaperPrice: price,
});

export function parseOptions<Options>(schema: z.ZodType<Options>, given: unknown): Options {
  const { data, error } = schema.safeParse(given);
  if (data) return data;
  throw new UserError(`The options are not valid (${describeIssues(error?.issues ?? [])})`, {
    code: 'invalid_options',
  });
}

/** Specs are stored, so the endpoints' secrets stay with the reader, and the spec only names them. */
export function answeringSpecOf(options: CallOptions & Pick<BatchOptions, 'savings'>): {
  spec: AnsweringSpec;
  readSecret: SecretReader;
} {
  const { repairs, acceptTruncated } = options;
  const secrets = new Map<string, string>();
  const fallbacks = options.fallbacks?.map((fallback, index) => ({
    ...fallback,
    endpoint: fallback.endpoint && endpointOf(fallback.endpoint, `fallbacks[${index}].endpoint`, secrets),
  }));
  const { cheaperModel: model, cheaperEndpoint, cheaperPrice, ...ways } = options.savings ?? {};
  const cheaper =
    model === undefined
      ? undefined
      : {
          model,
          price: cheaperPrice,
          endpoint: cheaperEndpoint && endpointOf(cheaperEndpoint, 'savings.cheaperEndpoint', secrets),
        };
  return {
    spec: {
      endpoint: endpointOf(options.endpoint, 'endpoint', secrets),
      repairs,
      acceptTruncated,
      fallbacks,
      savings: options.savings && { ...ways, agreement: options.savings.agreement, cheaper },
    },
    readSecret: async (reference) =>
      ('variable' in reference && secrets.get(reference.variable)) || readSecret(reference),
  };
}

function endpointOf(
  { apiKey, proxyAuth, secretHeaders, ...rest }: Endpoint,
  place: string,
  secrets: Map<string, string>,
): EndpointSpec {
  const nameOf = (setting: string): string => `${place}.${setting}`;
  const refer = (setting: string, value: string): SecretReference => {
    secrets.set(nameOf(setting), value);
    return { variable: nameOf(setting) };
  };
  const settings: EndpointSettings = {
    ...rest,
    apiKey: apiKey ? refer('apiKey', apiKey) : undefined,
    proxyAuth: proxyAuth ? refer('proxyAuth', proxyAuth) : undefined,
    secretHeaders: secretHeaders && mapValues(secretHeaders, (value, name) => refer(`secretHeaders.${name}`, value)),
    nameOf,
  };
  return withCode('invalid_options', () => endpointFromEnvironment(settings));
}

export function withCode<Result>(code: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    throw error instanceof UserError ? new UserError(error.message, { code, cause: error }) : error;
  }
}

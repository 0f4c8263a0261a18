import { UserError } from '../../errors';
import type { Rule } from '../../request/findings';
import { type Limits, rulesFrom } from './limits';
import { PROTOCOL_LIMITS } from './protocol-limits';
import { SERVERS, type Server, serverAt } from './servers';
import type { EndpointSpec } from './spec';
import { isLoopback, parseUrl, refuseClearText } from './urls';

export const OPENAI_BASE_URL = 'https://api.openai.com/v1';
export const BEDROCK_BASE_URL = 'https://bedrock-runtime.{region}.amazonaws.com';

// A batch asks for both on every row.
const serversByEndpoint = new WeakMap<EndpointSpec, Server>();
const rulesByEndpoint = new WeakMap<EndpointSpec, readonly Rule[]>();

export function serverOf(endpoint: EndpointSpec): Server {
  const server = serversByEndpoint.get(endpoint) ?? SERVERS[endpoint.server ?? serverAt(endpoint.baseUrl)];
  serversByEndpoint.set(endpoint, server);
  return server;
}

/** The endpoint's provider in @pydantic/genai-prices, if it is listed there. */
export function priceProviderOf(endpoint: EndpointSpec): string | undefined {
  return serverOf(endpoint).priceProvider;
}

/** The deployment's name, where that picks the model and the request's own `model` is ignored. */
export function fixedModelOf(endpoint: EndpointSpec): string | undefined {
  return serverOf(endpoint).fixedModel?.(endpoint);
}

export function limitsOf(endpoint: EndpointSpec): Limits {
  return { ...serverOf(endpoint).limits, ...PROTOCOL_LIMITS[endpoint.protocol].limits };
}

export function rulesOf(endpoint: EndpointSpec): readonly Rule[] {
  let rules = rulesByEndpoint.get(endpoint);
  if (!rules) {
    const server = serverOf(endpoint);
    const protocol = PROTOCOL_LIMITS[endpoint.protocol];
    const label = protocol.label ? `the ${protocol.label} of ${server.label}` : server.label;
    const chatRules = endpoint.protocol === 'chat' ? server.chatRules : undefined;
    rules = [rulesFrom(limitsOf(endpoint), label), protocol.rules(label), server.rules ?? [], chatRules ?? []].flat();
    rulesByEndpoint.set(endpoint, rules);
  }
  return rules;
}

export function regionOf({ region }: EndpointSpec): string {
  const name = region || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  if (!name) throw new UserError('Bedrock needs a Region; set AWS_REGION, or pass --region');
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(name)) throw new UserError(`${name} is no Region; write it like eu-central-1`);
  return name;
}

/** The base URL in its normal form. Throws if it is no URL, or if a key would travel to it in the clear. */
export function baseUrlOf(endpoint: EndpointSpec): URL {
  const given = endpoint.baseUrl.replace('{region}', () => regionOf(endpoint));
  const url = parseUrl(given, 'The base URL', 'https://llm.example.com/v1');
  if (hasSecrets(endpoint)) checkRoute(url, endpoint);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, '');
  if (endpoint.protocol === 'responses') url.pathname = url.pathname.replace(/\/responses$/, '');
  url.hash = '';
  serverOf(endpoint).normalizeUrl?.(url, endpoint);
  return url;
}

/** Throws if a secret that is sent to `url` could be read on its way. */
export function checkRoute(url: URL, { proxy, allowInsecureHttp }: EndpointSpec): void {
  const isLocal = isLoopback(url) && (!proxy?.url || (URL.canParse(proxy.url) && isLoopback(new URL(proxy.url))));
  if (!isLocal && !allowInsecureHttp) refuseClearText(url);
}

/** What messages call the endpoint. SAP's host is known only from its service key. */
export function hostOf(endpoint: EndpointSpec): string {
  return endpoint.serviceKey ? serverOf(endpoint).label : baseUrlOf(endpoint).host;
}

function hasSecrets({ apiKey, entra, server, secretHeaders = {} }: EndpointSpec): boolean {
  return Boolean(apiKey || entra) || server === 'bedrock' || Object.keys(secretHeaders).length > 0;
}

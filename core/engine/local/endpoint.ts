import { UserError } from '../../errors';
import { checkEndpoint } from '../../providers/endpoints/check-endpoint';
import { BEDROCK_BASE_URL, OPENAI_BASE_URL, serverOf } from '../../providers/endpoints/endpoint';
import { type SapDeployment, sapEndpoint } from '../../providers/endpoints/sap';
import { SERVERS, serverAt } from '../../providers/endpoints/servers';
import type { EndpointSpec, SecretReference, ServerName } from '../../providers/endpoints/spec';

/** An endpoint as someone with no CDK app names it. */
export interface EndpointSettings
  extends Pick<
    EndpointSpec,
    | 'server'
    | 'apiKey'
    | 'deployment'
    | 'apiVersion'
    | 'region'
    | 'headers'
    | 'secretHeaders'
    | 'caBundle'
    | 'allowInsecureHttp'
  > {
  readonly baseUrl?: string;
  readonly responses?: boolean;
  readonly resourceGroup?: string;
  readonly roleArn?: string;
  readonly guardrail?: string;
  readonly proxy?: string;
  readonly proxyAuth?: SecretReference;
  /** Spells a setting for a message, as the caller's user writes it. */
  nameOf(setting: string): string;
}

/** The settings that mean something to one kind of endpoint only. */
const SERVERS_BY_SETTING: readonly [keyof EndpointSettings, RegExp][] = [
  ['region', /^bedrock/],
  ['roleArn', /^bedrock/],
  ['guardrail', /^bedrock/],
  ['deployment', /^(azure|sap)/],
  ['apiVersion', /^(azure|sap)/],
  ['resourceGroup', /^sap/],
  ['responses', /^(?!bedrock|sap)/],
];

/** OPENAI_BASE_URL with OPENAI_API_KEY, unless the settings name another. */
export function endpointFromEnvironment(settings: EndpointSettings): EndpointSpec {
  const { OPENAI_BASE_URL: address, OPENAI_API_KEY: key } = process.env;
  const baseUrl = address || OPENAI_BASE_URL;
  const hasKey = key || serverAt(baseUrl) === 'openai';
  const apiKey = hasKey ? { variable: 'OPENAI_API_KEY' } : undefined;
  const usual: EndpointSpec = { protocol: 'chat', baseUrl, server: settings.server, apiKey };
  // Beside OPENAI_BASE_URL, the name of a compatible server says what is there.
  const onlyNamesKind = address && !settings.baseUrl && settings.server && SERVERS[settings.server].home;
  const endpoint = adjusted(onlyNamesKind ? usual : (namedEndpoint(settings) ?? usual), settings);
  checkEndpoint(endpoint);
  return endpoint;
}

/** The endpoint that the settings put in place of the usual one, if they do. It inherits no credentials. */
export function namedEndpoint(settings: EndpointSettings): EndpointSpec | undefined {
  const { baseUrl, server } = settings;
  switch (server) {
    case 'bedrock':
      return { protocol: 'converse', server, baseUrl: baseUrl ?? BEDROCK_BASE_URL };
    case 'azure':
      return azure(settings);
    case 'sap':
    case 'sap-converse':
    case 'sap-mistral':
      return sap(server, settings);
    default:
      return baseUrl ? { protocol: 'chat', server, baseUrl } : server && atUsualAddress(server, settings);
  }
}

/** An endpoint with the settings that the settings change. */
export function adjusted(endpoint: EndpointSpec, settings: EndpointSettings): EndpointSpec {
  refuseStraySettings(endpoint, settings);
  const { apiKey: key, proxy, proxyAuth, caBundle, headers, secretHeaders } = settings;
  const deployment = settings.deployment ?? settings.guardrail;
  return {
    ...endpoint,
    ...(settings.responses && { protocol: 'responses' }),
    ...(deployment && { deployment }),
    ...(settings.apiVersion && { apiVersion: settings.apiVersion }),
    ...(settings.region && { region: settings.region }),
    ...(settings.roleArn && { role: { arn: settings.roleArn } }),
    ...(key && (endpoint.serviceKey ? { serviceKey: key } : { apiKey: key, entra: undefined })),
    ...(headers && { headers: { ...endpoint.headers, ...headers } }),
    ...(secretHeaders && { secretHeaders: { ...endpoint.secretHeaders, ...secretHeaders } }),
    ...(proxy && { proxy: { url: proxy, credentials: proxyAuth } }),
    ...(caBundle && { caBundle }),
    ...(settings.allowInsecureHttp && { allowInsecureHttp: true }),
  };
}

function refuseStraySettings(endpoint: EndpointSpec, settings: EndpointSettings): void {
  const server = endpoint.server ?? serverAt(endpoint.baseUrl);
  const { nameOf } = settings;
  for (const [name, servers] of SERVERS_BY_SETTING) {
    if (!settings[name] || servers.test(server)) continue;
    const { label } = serverOf(endpoint);
    throw new UserError(`${nameOf(name)} does not apply to ${label}; remove it, or name another ${nameOf('server')}`);
  }
  if (endpoint.serviceKey && !settings.server && (settings.deployment || settings.apiVersion || settings.resourceGroup))
    throw new UserError(`That changes part of a SAP deployment; name all of it, with ${nameOf('server')} ${server}`);
  if (settings.proxyAuth && !settings.proxy)
    throw new UserError(`${nameOf('proxyAuth')} needs a proxy; add ${nameOf('proxy')}`);
}

function atUsualAddress(server: ServerName, { nameOf }: EndpointSettings): EndpointSpec {
  const { home } = SERVERS[server];
  if (!home) throw new UserError(`${nameOf('server')} ${server} has no usual address; add ${nameOf('baseUrl')}`);
  const { baseUrl, keyVariable: variable } = home;
  return { protocol: 'chat', server, baseUrl, apiKey: variable ? { variable } : undefined };
}

/** Reads the variables that Azure's own tools read. */
function azure({ baseUrl = process.env.AZURE_OPENAI_ENDPOINT, nameOf }: EndpointSettings): EndpointSpec {
  const { AZURE_TENANT_ID: tenantId, AZURE_CLIENT_ID: clientId, AZURE_AUTHORITY_HOST: authorityHost } = process.env;
  if (!baseUrl)
    throw new UserError(
      `${nameOf('server')} azure needs an address; add ${nameOf('baseUrl')}, or set AZURE_OPENAI_ENDPOINT`,
    );
  const credentials =
    tenantId && clientId && !process.env.AZURE_OPENAI_API_KEY
      ? { entra: { tenantId, clientId, authorityHost, clientSecret: { variable: 'AZURE_CLIENT_SECRET' } } }
      : { apiKey: { variable: 'AZURE_OPENAI_API_KEY' } };
  return { protocol: 'chat', server: 'azure', baseUrl, ...credentials };
}

function sap(server: SapDeployment['server'], settings: EndpointSettings): EndpointSpec {
  const { deployment: deploymentId, resourceGroup, apiVersion, nameOf } = settings;
  if (!deploymentId)
    throw new UserError(`${nameOf('server')} ${server} needs a deployment's id; add ${nameOf('deployment')}`);
  if (settings.baseUrl) throw new UserError(`SAP AI Core's address is in its service key; remove ${nameOf('baseUrl')}`);
  return sapEndpoint({
    server,
    deploymentId,
    resourceGroup,
    apiVersion,
    serviceKey: { variable: 'AICORE_SERVICE_KEY' },
  });
}

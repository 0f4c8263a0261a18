import { readFileSync } from 'node:fs';
import { UserError } from '../core/errors';
import { mapValues } from '../core/json';
import { checkEndpoint } from '../core/providers/endpoints/check-endpoint';
import { BEDROCK_BASE_URL, OPENAI_BASE_URL, serverOf } from '../core/providers/endpoints/endpoint';
import { type SapDeployment, sapEndpoint } from '../core/providers/endpoints/sap';
import { SERVERS, serverAt } from '../core/providers/endpoints/servers';
import type { EndpointSpec, ServerName } from '../core/providers/endpoints/spec';
import type { EndpointFlags } from './options';

/** The flags that mean something to one kind of endpoint only. */
const OWN_FLAGS: readonly [keyof EndpointFlags, string, RegExp][] = [
  ['region', '--region', /^bedrock/],
  ['roleArn', '--role-arn', /^bedrock/],
  ['guardrail', '--guardrail', /^bedrock/],
  ['deployment', '--deployment', /^(azure|sap)/],
  ['apiVersion', '--api-version', /^(azure|sap)/],
  ['resourceGroup', '--resource-group', /^sap/],
  ['responses', '--responses', /^(?!bedrock|sap)/],
];

/** The endpoint of a command that has no app: OPENAI_BASE_URL with OPENAI_API_KEY, unless flags name another. */
export function endpointFromEnvironment(flags: EndpointFlags): EndpointSpec {
  const { OPENAI_BASE_URL: address, OPENAI_API_KEY: key } = process.env;
  const baseUrl = address || OPENAI_BASE_URL;
  const hasKey = key || serverAt(baseUrl) === 'openai';
  const apiKey = hasKey ? { variable: 'OPENAI_API_KEY' } : undefined;
  const usual: EndpointSpec = { protocol: 'chat', baseUrl, server: flags.server, apiKey };
  // Beside OPENAI_BASE_URL, the name of a compatible server says what is there.
  const onlyNamesKind = address && !flags.baseUrl && flags.server && SERVERS[flags.server].home;
  const endpoint = adjusted(onlyNamesKind ? usual : (namedEndpoint(flags) ?? usual), flags);
  checkEndpoint(endpoint);
  return endpoint;
}

/** The endpoint that the flags put in place of the usual one, if they do. It inherits no credentials. */
export function namedEndpoint(flags: EndpointFlags): EndpointSpec | undefined {
  const { baseUrl } = flags;
  const server = flags.openai ? 'openai' : flags.server;
  switch (server) {
    case 'bedrock':
      return { protocol: 'converse', server, baseUrl: baseUrl ?? BEDROCK_BASE_URL };
    case 'azure':
      return azure(flags);
    case 'sap':
    case 'sap-converse':
    case 'sap-mistral':
      return sap(server, flags);
    default:
      return baseUrl ? { protocol: 'chat', server, baseUrl } : server && atHome(server);
  }
}

/** An endpoint with the settings that the flags change. */
export function adjusted(endpoint: EndpointSpec, flags: EndpointFlags): EndpointSpec {
  refuseStrayFlags(endpoint, flags);
  const { apiKeyEnv, proxy, proxyAuthEnv, caBundle, header, headerEnv } = flags;
  const deployment = flags.deployment ?? flags.guardrail;
  const key = apiKeyEnv && { variable: apiKeyEnv };
  return {
    ...endpoint,
    ...(flags.responses && { protocol: 'responses' }),
    ...(deployment && { deployment }),
    ...(flags.apiVersion && { apiVersion: flags.apiVersion }),
    ...(flags.region && { region: flags.region }),
    ...(flags.roleArn && { role: { arn: flags.roleArn } }),
    ...(key && (endpoint.serviceKey ? { serviceKey: key } : { apiKey: key, entra: undefined })),
    ...(header && { headers: { ...endpoint.headers, ...header } }),
    ...(headerEnv && {
      secretHeaders: { ...endpoint.secretHeaders, ...mapValues(headerEnv, (variable) => ({ variable })) },
    }),
    ...(proxy && { proxy: { url: proxy, credentials: proxyAuthEnv ? { variable: proxyAuthEnv } : undefined } }),
    ...(caBundle && { caBundle: readFileSync(caBundle, 'utf8') }),
    ...(flags.allowInsecureHttp && { allowInsecureHttp: true }),
  };
}

function refuseStrayFlags(endpoint: EndpointSpec, flags: EndpointFlags): void {
  const server = endpoint.server ?? serverAt(endpoint.baseUrl);
  for (const [name, flag, servers] of OWN_FLAGS) {
    if (!flags[name] || servers.test(server)) continue;
    throw new UserError(`${flag} does not apply to ${serverOf(endpoint).label}; remove it, or name another --server`);
  }
  if (endpoint.serviceKey && !flags.server && (flags.deployment || flags.apiVersion || flags.resourceGroup)) {
    throw new UserError(`The flags change part of a SAP deployment; name all of it, with --server ${server}`);
  }
  if (flags.proxyAuthEnv && !flags.proxy) throw new UserError('--proxy-auth-env needs a proxy; add --proxy');
}

function atHome(server: ServerName): EndpointSpec {
  const { home } = SERVERS[server];
  if (!home) throw new UserError(`--server ${server} has no usual address; add --base-url`);
  const { baseUrl, keyVariable: variable } = home;
  return { protocol: 'chat', server, baseUrl, apiKey: variable ? { variable } : undefined };
}

/** Reads the variables that Azure's own tools read. */
function azure(flags: EndpointFlags): EndpointSpec {
  const { AZURE_TENANT_ID: tenantId, AZURE_CLIENT_ID: clientId, AZURE_AUTHORITY_HOST: authorityHost } = process.env;
  const baseUrl = flags.baseUrl ?? process.env.AZURE_OPENAI_ENDPOINT;
  if (!baseUrl) throw new UserError('--server azure needs an address; add --base-url, or set AZURE_OPENAI_ENDPOINT');
  const credentials =
    tenantId && clientId && !process.env.AZURE_OPENAI_API_KEY
      ? { entra: { tenantId, clientId, authorityHost, clientSecret: { variable: 'AZURE_CLIENT_SECRET' } } }
      : { apiKey: { variable: 'AZURE_OPENAI_API_KEY' } };
  return { protocol: 'chat', server: 'azure', baseUrl, ...credentials };
}

function sap(server: SapDeployment['server'], flags: EndpointFlags): EndpointSpec {
  const { deployment: deploymentId, resourceGroup, apiVersion } = flags;
  if (!deploymentId) throw new UserError(`--server ${server} needs a deployment's id; add --deployment`);
  if (flags.baseUrl) throw new UserError("SAP AI Core's address is in its service key; remove --base-url");
  return sapEndpoint({
    server,
    deploymentId,
    resourceGroup,
    apiVersion,
    serviceKey: { variable: 'AICORE_SERVICE_KEY' },
  });
}

import { UserError } from '../../errors';
import { baseUrlOf, checkRoute } from './endpoint';
import type { EndpointSpec } from './spec';
import { parseUrl } from './urls';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const OUR_HEADERS = /^(host|connection|content-(length|type)|transfer-encoding|proxy-authorization)$/i;
const CREDENTIAL_HEADERS = /auth(?!or\b)|cookie|secret|password|credential|(key|token|jwt)$/i;
const PLACEHOLDER = 'deploy-time-value';

/** Throws if a setting cannot work, or is unsafe. Text that matches `deferred` is checked once it is known. */
export function checkEndpoint(endpoint: EndpointSpec, deferred?: RegExp): void {
  const isKnown = (text: string | undefined): text is string => Boolean(text) && !deferred?.test(text as string);
  const { proxy, entra, region, caBundle, headers = {}, secretHeaders = {} } = endpoint;

  const baseUrl = deferred ? withPlaceholders(endpoint.baseUrl, deferred) : endpoint.baseUrl;
  if (!baseUrl.startsWith(PLACEHOLDER)) {
    baseUrlOf({ ...endpoint, baseUrl, region: !deferred || isKnown(region) ? region : 'any-region-1' });
  }
  if (isKnown(proxy?.url)) parseUrl(proxy.url, 'The proxy URL', 'http://proxy.example.com:3128');
  if (isKnown(entra?.authorityHost)) {
    checkRoute(parseUrl(entra.authorityHost, 'authorityHost', 'https://login.microsoftonline.us'), endpoint);
  }
  checkDeployment(endpoint, deferred);
  if (isKnown(caBundle)) checkCaBundle(caBundle);
  for (const name of Object.keys({ ...headers, ...secretHeaders }).filter(isKnown)) checkHeaderName(name);
  for (const [name, value] of Object.entries(headers)) checkPlainHeader(name, value);
}

/** A deploy-time host is not known to be loopback, so its placeholder counts as a remote host. */
function withPlaceholders(url: string, { source }: RegExp): string {
  return url.replace(new RegExp(`:(?:${source})`), ':1').replace(new RegExp(source, 'g'), PLACEHOLDER);
}

function checkDeployment({ server, deployment, serviceKey }: EndpointSpec, deferred?: RegExp): void {
  if ((!deployment && !serviceKey) || deferred?.test(deployment ?? '')) return;
  if (server === 'bedrock') {
    if (/.:(\d+|DRAFT)$/.test(deployment ?? '')) return;
    throw new UserError('The guardrail has no id or no version; give both, the version as a number or DRAFT');
  }
  if (!/^\w[\w.-]*$/.test(deployment ?? '')) {
    throw new UserError("The deployment is not a name or an id; give that alone, without the deployment's URL");
  }
}

function checkCaBundle(pem: string): void {
  if (pem.includes('PRIVATE KEY-----'))
    throw new UserError('The CA bundle holds a private key; keep only certificates');
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) {
    throw new UserError('The CA bundle holds no certificate; give the text of a PEM file');
  }
}

function checkHeaderName(name: string): void {
  // It is not quoted, as it may be a whole header line with a key in it.
  if (!HEADER_NAME.test(name)) throw new UserError("A header's name is not valid; use letters, digits and hyphens");
  if (OUR_HEADERS.test(name)) throw new UserError(`The header ${name} is set by the connection; remove it`);
}

function checkPlainHeader(name: string, value: string): void {
  if (CREDENTIAL_HEADERS.test(name)) {
    throw new UserError(`The header ${name} holds a credential; pass it in secretHeaders (--header-env)`);
  }
  if (!/^[ -~]*$/.test(value)) {
    throw new UserError(`The header ${name} holds a line break or non-ASCII text; keep it to one line of ASCII`);
  }
}

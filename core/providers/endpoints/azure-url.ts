import { UserError } from '../../errors';
import type { EndpointSpec } from './spec';

const DEFAULT_API_VERSION = '2024-10-21';
const DEPLOYMENT_PATH = /\/openai\/deployments\/([^/?#]+)/;
/** What the portal puts after a resource's or a gateway's own address. */
const PORTAL_PATH = /\/(openai(\/(v1|responses|deployments)\b.*)?|models|api\/projects\/[^/]+)$/;

export function azureDeployment({ deployment, baseUrl }: EndpointSpec): string | undefined {
  return deployment || DEPLOYMENT_PATH.exec(baseUrl)?.[1];
}

/** Brings any URL that the portal shows into one of two forms: the v1 API's, or a deployment's. */
export function normalizeAzureUrl(url: URL, endpoint: EndpointSpec): void {
  const root = url.pathname.replace(PORTAL_PATH, '').replace(/\/$/, '');
  const isDated = Boolean(endpoint.apiVersion) || DEPLOYMENT_PATH.test(url.pathname);
  // The Responses API has no path under a deployment.
  if (!isDated || endpoint.protocol === 'responses') {
    url.pathname = `${root}/openai/v1`;
    url.searchParams.delete('api-version');
    return;
  }
  const deployment = azureDeployment(endpoint);
  if (!deployment)
    throw new UserError('apiVersion needs a deployment; name one, or remove apiVersion to use the v1 API');
  url.pathname = `${root}/openai/deployments/${deployment}`;
  const version = endpoint.apiVersion || url.searchParams.get('api-version') || DEFAULT_API_VERSION;
  url.searchParams.set('api-version', version);
}

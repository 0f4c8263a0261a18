import type { EndpointSpec } from '../endpoints/spec';
import { apiKeyCredentials } from './api-key';
import type { AuthPorts, Credentials } from './ports';

const ANONYMOUS: Credentials = { authorize: (request) => request, key: '' };

/** Gets credentials afresh, and loads only the code for their kind. */
export async function credentialsFor(endpoint: EndpointSpec, ports: AuthPorts): Promise<Credentials> {
  const { apiKey, entra, serviceKey, server } = endpoint;
  if (apiKey) return apiKeyCredentials(apiKey, endpoint, ports);
  if (entra) return (await import('./entra')).entraCredentials(entra, ports);
  if (serviceKey) return (await import('./service-key')).serviceKeyCredentials(serviceKey, endpoint, ports);
  if (server === 'bedrock') return (await import('./aws')).awsCredentials(endpoint, ports);
  return ANONYMOUS;
}

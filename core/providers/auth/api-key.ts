import { serverOf } from '../endpoints/endpoint';
import type { EndpointSpec, SecretReference } from '../endpoints/spec';
import { withHeaders } from '../http/transport';
import type { AuthPorts, Credentials } from './ports';
import { readLine } from './read';

export async function apiKeyCredentials(
  reference: SecretReference,
  endpoint: EndpointSpec,
  ports: AuthPorts,
): Promise<Credentials> {
  const key = await readLine(reference, ports, 'set apiKeyField to the field that holds the key');
  const { keyHeader } = serverOf(endpoint);
  const headers = keyHeader ? { [keyHeader]: key } : { authorization: `Bearer ${key}` };
  return { key, authorize: (request) => withHeaders(request, headers) };
}

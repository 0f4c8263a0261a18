import type { EntraSpec } from '../endpoints/spec';
import { fetchToken } from './oauth';
import type { AuthPorts, Credentials } from './ports';
import { readLine } from './read';

const AUTHORITY_HOST = 'https://login.microsoftonline.com';
const SCOPE = 'https://ai.azure.com/.default';

export async function entraCredentials(entra: EntraSpec, ports: AuthPorts): Promise<Credentials> {
  const secret = await readLine(entra.clientSecret, ports, 'set clientSecretField to the field that holds the secret');
  return fetchToken(
    {
      url: new URL(`/${encodeURIComponent(entra.tenantId)}/oauth2/v2.0/token`, entra.authorityHost || AUTHORITY_HOST),
      form: { client_id: entra.clientId, client_secret: secret, scope: entra.scope || SCOPE },
      fix: 'check the tenant, the client id and the scope, and that the client secret has not expired',
    },
    ports,
  );
}

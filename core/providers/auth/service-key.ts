import { UserError } from '../../errors';
import { isObject, parseJson } from '../../json';
import { checkRoute } from '../endpoints/endpoint';
import type { EndpointSpec, SecretReference } from '../endpoints/spec';
import { parseUrl } from '../endpoints/urls';
import { fieldAt } from '../replies/fields';
import { fetchToken } from './oauth';
import type { AuthPorts, Credentials } from './ports';
import { sourceOf } from './read';

/** Trades a SAP service key for a token, and sends requests to the address that the key names. */
export async function serviceKeyCredentials(
  reference: SecretReference,
  endpoint: EndpointSpec,
  ports: AuthPorts,
): Promise<Credentials> {
  const stored = parseJson(await ports.readSecret(reference));
  // Cloud Foundry's command line prints the key under `credentials`.
  const key = isObject(stored) && isObject(stored.credentials) ? stored.credentials : stored;
  const field = (path: string): string => {
    const value = fieldAt(key, path);
    if (typeof value === 'string' && value) return value;
    throw new UserError(`${sourceOf(reference)} has no ${path}; store the service key's JSON as SAP hands it out`);
  };
  const address = (path: string): URL => {
    const url = parseUrl(field(path), `The service key's ${path}`, 'https://example.hana.ondemand.com');
    checkRoute(url, endpoint);
    return url;
  };

  const { origin } = address('serviceurls.AI_API_URL');
  const isX509 = !fieldAt(key, 'clientsecret') && fieldAt(key, 'certificate');
  const client = { client_id: field('clientid') };
  const token = await fetchToken(
    {
      url: new URL('/oauth/token', address(isX509 ? 'certurl' : 'url')),
      form: isX509 ? client : { ...client, client_secret: ports.conceal(field('clientsecret')) },
      identity: isX509 ? { cert: field('certificate'), key: field('key') } : undefined,
      fix: 'check that the service key is current',
    },
    ports,
  );
  return { ...token, authorize: (request) => token.authorize({ ...request, origin }) };
}

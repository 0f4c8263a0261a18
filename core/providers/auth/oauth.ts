import { isObject, parseJson } from '../../json';
import { pathUnder } from '../endpoints/urls';
import { failureOfNetworkError, failureOfReply } from '../http/failures';
import { type HttpReply, type Identity, withHeaders } from '../http/transport';
import { FAILURE_KINDS, type Failure, NoAnswerError } from '../replies/failures';
import type { AuthPorts, Credentials } from './ports';

export interface TokenRequest {
  readonly url: URL;
  readonly form: Record<string, string>;
  readonly identity?: Identity;
  /** What to do if the service refuses the client. */
  readonly fix: string;
}

const HEADERS = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };

/** OAuth's client credentials grant. */
export async function fetchToken({ url, form, identity, fix }: TokenRequest, ports: AuthPorts): Promise<Credentials> {
  const host = `the token service ${url.host}`;
  const body = new URLSearchParams({ grant_type: 'client_credentials', ...form }).toString();
  const askedAt = Date.now();
  const reply = await ports
    .send({ method: 'POST', origin: url.origin, path: pathUnder(url, ''), headers: HEADERS, body }, identity)
    .catch((error) => Promise.reject(new NoAnswerError(unbilled(failureOfNetworkError(error, host)))));
  if (reply.status !== 200) throw new NoAnswerError(refusal(reply, host, fix));

  const parsed = parseJson(reply.body);
  const { access_token: token, expires_in: seconds } = isObject(parsed) ? parsed : {};
  if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) {
    // The body is not quoted, as it may hold a token in another form.
    throw new NoAnswerError({ code: 'server_error', summary: `HTTP 200 from ${host} holds no token; check its URL` });
  }
  const headers = { authorization: `Bearer ${ports.conceal(token)}` };
  return {
    authorize: (request) => withHeaders(request, headers),
    expiresAt: Number(seconds) > 0 ? askedAt + Number(seconds) * 1000 : undefined,
  };
}

function refusal(reply: HttpReply, host: string, fix: string): Failure {
  const failure = failureOfReply(reply, host);
  if (FAILURE_KINDS[failure.code].tries > 1) return failure;
  return { code: 'unauthorized', summary: `HTTP ${reply.status} from ${host}: ${fix}`, detail: failure.detail };
}

/** No model was called, so a temporary failure has cost nothing and can be retried often. */
function unbilled(failure: Failure): Failure {
  return FAILURE_KINDS[failure.code].tries > 1 ? { ...failure, code: 'server_error' } : failure;
}

import { UserError } from '../errors';
import { credentialsFor } from './auth/credentials';
import type { AuthPorts, Credentials, SecretReader } from './auth/ports';
import { readLine, sourceOf } from './auth/read';
import { Redactor } from './auth/redactor';
import { Renewable } from './auth/renewable';
import { checkEndpoint } from './endpoints/check-endpoint';
import { serverOf } from './endpoints/endpoint';
import type { EndpointSpec } from './endpoints/spec';
import { failureOfNetworkError, failureOfReply } from './http/failures';
import { type HttpReply, type HttpRequest, type Route, type Sink, Transport, withHeaders } from './http/transport';
import { type Failure, type Fixes, NoAnswerError } from './replies/failures';

export interface ConnectionOptions extends Pick<Route, 'takesFiles'> {
  readonly readSecret: SecretReader;
  /** How long one call may take. */
  readonly timeoutMs: number;
}

/** A request's reply, a failure, or both where the reply is an error. */
export type Exchange = { reply: HttpReply; failure?: undefined } | { reply?: HttpReply; failure: Failure };

/** Everything that comes from secrets. It is read again as a whole, as any of them may have been rotated. */
interface Session extends Credentials {
  readonly transport: Transport;
}

const TOKEN_TIMEOUT_MS = 30_000;

/** Sends any request to an endpoint's provider: authorized, with the endpoint's headers, and by its route. */
export class Connection {
  private readonly fixes?: Fixes;
  private readonly session = new Renewable(() => this.open());
  private readonly transports = new Map<string, Transport>();
  private readonly redactor = new Redactor();
  private closed = false;

  public constructor(
    private readonly endpoint: EndpointSpec,
    private readonly options: ConnectionOptions,
  ) {
    checkEndpoint(endpoint);
    this.fixes = serverOf(endpoint).fixes;
  }

  /** Tries once more if the credentials are refused and there are new ones. Throws only if a secret cannot be had. */
  public async send(request: HttpRequest, sink?: Sink): Promise<Exchange> {
    try {
      const session = await this.session.get();
      const first = await this.exchange(session, request, sink);
      if (first.failure?.code !== 'unauthorized') return first;
      const next = await this.session.replace(session);
      return next.key !== undefined && next.key === session.key ? first : await this.exchange(next, request, sink);
    } catch (error) {
      if (error instanceof NoAnswerError) return { failure: this.redact(error.failure) };
      throw error;
    }
  }

  /** Takes every secret out of the provider's words. */
  public redact(failure: Failure): Failure {
    const { summary, detail } = failure;
    return { ...failure, summary: this.redactor.body(summary), detail: detail && this.redactor.message(detail) };
  }

  /** Takes the keys out of a good reply, which a server or a gateway may echo. */
  public redactBody(body: string): string {
    return this.redactor.body(body);
  }

  /** Abandons the calls in flight. */
  public async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.transports.values()].map((transport) => transport.close()));
  }

  private exchange({ transport, authorize }: Session, request: HttpRequest, sink?: Sink): Promise<Exchange> {
    const authorized = authorize(request);
    const host = (): string => new URL(authorized.origin).host;
    return transport.send(authorized, sink).then(
      (reply) =>
        reply.status < 300 ? { reply } : { reply, failure: this.redact(failureOfReply(reply, host(), this.fixes)) },
      (error) => ({ failure: failureOfNetworkError(error, transport.describe(host())) }),
    );
  }

  private async open(): Promise<Session> {
    const { readSecret, timeoutMs, takesFiles } = this.options;
    const ports: AuthPorts = {
      readSecret,
      conceal: (secret) => this.redactor.add(secret),
      send: (request, identity) => this.transport(TOKEN_TIMEOUT_MS, { ...route, identity }).send(request),
    };
    const route = await this.route(ports);
    const headers = await this.headers(ports);
    const { authorize, key, expiresAt } = await credentialsFor(this.endpoint, ports);
    return {
      transport: this.transport(timeoutMs, { ...route, takesFiles }),
      authorize: Object.keys(headers).length > 0 ? (request) => authorize(withHeaders(request, headers)) : authorize,
      key: key === undefined ? undefined : JSON.stringify([key, headers, route.proxy]),
      expiresAt,
    };
  }

  private async headers(ports: AuthPorts): Promise<Record<string, string>> {
    const headers = Object.entries(this.endpoint.headers ?? {});
    for (const [name, reference] of Object.entries(this.endpoint.secretHeaders ?? {})) {
      headers.push([name, await readLine(reference, ports)]);
    }
    return Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value]));
  }

  private async route(ports: AuthPorts): Promise<Route> {
    const { proxy, caBundle } = this.endpoint;
    if (!proxy?.url) return { caBundle };
    if (!proxy.credentials) return { caBundle, proxy: { uri: proxy.url } };
    const pair = await readLine(proxy.credentials, ports, 'store user:password instead');
    if (!pair.includes(':')) throw new UserError(`${sourceOf(proxy.credentials)} has no colon; store user:password`);
    return { caBundle, proxy: { uri: proxy.url, token: `Basic ${this.redactor.add(btoa(pair))}` } };
  }

  /** Transports are cached, so that renewing credentials does not close connections. */
  private transport(timeoutMs: number, route: Route): Transport {
    if (this.closed) throw new NoAnswerError({ code: 'unreachable', summary: 'The call was abandoned before it left' });
    const id = JSON.stringify([timeoutMs, route]);
    const transport = this.transports.get(id) ?? new Transport(timeoutMs, route);
    this.transports.set(id, transport);
    return transport;
  }
}

import type { Writable } from 'node:stream';
import { createSecureContext, rootCertificates } from 'node:tls';
import type * as undici from 'undici';

// The package's index also loads fetch, WebSocket and caches, which would slow every cold start.
const Agent: typeof undici.Agent = require('undici/lib/dispatcher/agent');

export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  readonly origin: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body?: string | Buffer;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: ResponseHeaders;
  readonly body: string;
}

/** A client certificate and its private key, as PEM. */
export interface Identity {
  readonly cert: string;
  readonly key: string;
}

/** How connections are made. */
export interface Route {
  readonly proxy?: { readonly uri: string; readonly token?: string };
  readonly caBundle?: string;
  readonly identity?: Identity;
  /** Lifts the limit on a reply's size, for files that are streamed. */
  readonly takesFiles?: boolean;
}

const MAX_REPLY_BYTES = 64 * 2 ** 20;

export function withHeaders(request: HttpRequest, headers: Record<string, string>): HttpRequest {
  // Spelt out, as a spread of two objects is the slowest way to build one, and this runs for every row.
  const { method, origin, path, body } = request;
  return { method, origin, path, body, headers: Object.assign({}, request.headers, headers) };
}

/** Whole requests and whole replies over kept-alive connections. It follows no redirect and retries nothing. */
export class Transport {
  private readonly agent: undici.Dispatcher;

  public constructor(
    private readonly timeoutMs: number,
    private readonly route: Route = {},
  ) {
    const { proxy, caBundle, identity, takesFiles } = route;
    const ca = caBundle ? [...rootCertificates, caBundle] : undefined;
    // One context for all connections, as making one parses every root certificate.
    const tls = ca || identity ? { secureContext: createSecureContext({ ca, ...identity }) } : {};
    // An unstreamed reply's headers come only at its end, so undici's own 300 s would cut long answers off.
    const limits = {
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
      maxResponseSize: takesFiles ? -1 : MAX_REPLY_BYTES,
    };
    this.agent = proxy
      ? new (proxyAgent())({ ...limits, ...proxy, requestTls: tls, proxyTls: tls })
      : new Agent({ ...limits, connect: tls });
  }

  /** Names a host for a message, with the proxy that may be the cause instead. */
  public describe(host: string): string {
    return this.route.proxy ? `${host} through the proxy ${new URL(this.route.proxy.uri).host}` : host;
  }

  /** Uses `dispatch`, as a stream per reply would double the CPU that a batch takes. A good reply goes to any `sink`. */
  public send(request: HttpRequest, sink?: Writable): Promise<HttpReply> {
    const deadline = performance.now() + this.timeoutMs;
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let headers: ResponseHeaders = {};
      // A ProxyAgent writes the host into the headers that it is given, which requests may share.
      this.agent.dispatch(this.route.proxy ? withHeaders(request, {}) : request, {
        onRequestStart() {},
        onResponseStart(_, statusCode, received) {
          status = statusCode;
          headers = received;
        },
        onResponseData(controller, chunk) {
          if (!sink || status >= 300) chunks.push(chunk);
          else if (!sink.write(chunk)) {
            controller.pause();
            sink.once('drain', () => controller.resume());
          }
          // Keep-alive comments would hold `bodyTimeout` off for ever.
          if (performance.now() > deadline) controller.abort(Object.assign(new Error(), { code: 'REPLY_TIMEOUT' }));
        },
        onResponseEnd: () => resolve({ status, headers, body: Buffer.concat(chunks).toString() }),
        onResponseError: (_, error) => reject(error),
      });
    });
  }

  /** Abandons the calls in flight. */
  public close(): Promise<void> {
    return this.agent.destroy();
  }
}

function proxyAgent(): typeof undici.ProxyAgent {
  return require('undici').ProxyAgent;
}

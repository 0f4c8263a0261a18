import { Writable } from 'node:stream';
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

/** Takes a good reply's body as it comes. `write` throws to abandon the reply. */
export interface BodyReader {
  write(chunk: Buffer): void;
  end(): string;
}

export type Sink = Writable | BodyReader;

export const MAX_REPLY_BYTES = 64 * 2 ** 20;
/** The rest of an error's body is dropped. */
const MAX_ERROR_BYTES = 2 ** 20;
const MAX_TIMER_MS = 2 ** 31 - 1;

export class ReplyTooLargeError extends Error {
  public constructor(public readonly maxBytes: number) {
    super(`The reply is over ${maxBytes} bytes`);
  }
}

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
    // `send` times each call as a whole. Undici's own limits of 300 s would cut long answers off.
    const limits = {
      headersTimeout: 0,
      bodyTimeout: 0,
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
  public send(request: HttpRequest, sink?: Sink): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      let status = 0;
      let headers: ResponseHeaders = {};
      let started: undici.Dispatcher.DispatchController | undefined;
      let abandoned: Error | undefined;
      const abandon = (error: Error): void => {
        abandoned = error;
        started?.abort(error);
        reject(error);
      };
      const timer = setTimeout(
        () => abandon(Object.assign(new Error(), { code: started ? 'REPLY_TIMEOUT' : 'UND_ERR_CONNECT_TIMEOUT' })),
        Math.min(this.timeoutMs, MAX_TIMER_MS),
      );
      // A ProxyAgent writes the host into the headers that it is given, which requests may share.
      this.agent.dispatch(this.route.proxy ? withHeaders(request, {}) : request, {
        onRequestStart(controller) {
          started = controller;
          if (abandoned) controller.abort(abandoned);
        },
        onResponseStart(_, statusCode, received) {
          status = statusCode;
          headers = received;
        },
        onResponseData(controller, chunk) {
          if (!sink || status >= 300) {
            if (status < 300 || bytes < MAX_ERROR_BYTES) chunks.push(chunk);
            bytes += chunk.length;
          } else if (sink instanceof Writable) {
            if (sink.write(chunk)) return;
            controller.pause();
            sink.once('drain', () => controller.resume());
          } else {
            try {
              sink.write(chunk);
            } catch (error) {
              abandon(error as Error);
            }
          }
        },
        onResponseEnd() {
          const isRead = sink && status < 300 && !(sink instanceof Writable);
          resolve({ status, headers, body: isRead ? sink.end() : Buffer.concat(chunks).toString() });
          clearTimeout(timer);
        },
        onResponseError(_, error) {
          clearTimeout(timer);
          reject(error);
        },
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

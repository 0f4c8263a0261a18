import type { ChatRequest } from '../request/schema';
import { Connection, type ConnectionOptions } from './connection';
import type { EndpointSpec } from './endpoints/spec';
import type { HttpReply, ResponseHeaders } from './http/transport';
import { protocolFor } from './protocols/adapters';
import type { Decoded, Protocol } from './protocols/protocol';
import { readUsage, type Usage } from './replies/answer';
import { checkAnswer } from './replies/check-answer';
import type { Failure } from './replies/failures';

/** How one call went. A failure has usage and the `reply` where the model answered, but not usably. */
export type Outcome = { readonly headers: ResponseHeaders; readonly usage?: Usage } & (
  | { readonly answer: Decoded; readonly failure?: undefined; readonly reply?: undefined }
  | { readonly failure: Failure; readonly answer?: undefined; readonly reply?: Decoded }
);

/** Makes single calls to one endpoint and checks what comes back. When to try again is its callers' decision. */
export class ModelClient {
  private readonly connection: Connection;
  private protocol?: Protocol;

  public constructor(
    private readonly endpoint: EndpointSpec,
    options: ConnectionOptions,
  ) {
    this.connection = new Connection(endpoint, options);
  }

  /** Throws only when the credentials cannot be had. */
  public async call(request: ChatRequest): Promise<Outcome> {
    this.protocol ??= await protocolFor(this.endpoint);
    const exchange = await this.connection.send(this.protocol.encode(request));
    if (exchange.failure) return { headers: exchange.reply?.headers ?? {}, failure: exchange.failure };
    return outcomeOfReply(request, exchange.reply, this.protocol, this.connection);
  }

  /** Abandons the calls in flight. */
  public close(): Promise<void> {
    return this.connection.close();
  }
}

/** Reads and checks a reply whose status is 200, whether it came live or in a batch. */
export function outcomeOfReply(
  request: ChatRequest,
  reply: HttpReply,
  protocol: Protocol,
  connection: Connection,
): Outcome {
  const { headers } = reply;
  const decoded = protocol.decode(reply, request.model);
  if ('code' in decoded) return { headers, failure: connection.redact(decoded) };
  const usage = readUsage(decoded.completion);
  const failure = checkAnswer(request, decoded.completion);
  return failure
    ? { headers, usage, failure: connection.redact(failure), reply: decoded }
    : { headers, usage, answer: decoded };
}

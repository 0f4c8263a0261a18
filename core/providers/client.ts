import { isObject, parseJson } from '../json';
import { asksForJson } from '../request/json-schemas';
import type { ChatRequest } from '../request/schema';
import { Connection, type ConnectionOptions } from './connection';
import type { EndpointSpec } from './endpoints/spec';
import { type HttpReply, type HttpRequest, MAX_REPLY_BYTES, type ResponseHeaders } from './http/transport';
import { protocolFor } from './protocols/adapters';
import { decode, withBareContent } from './protocols/decode';
import type { Decoded, Protocol } from './protocols/protocol';
import { maxReplyBytesFor, ReplyReader } from './protocols/reply-reader';
import type { Usage } from './replies/answer';
import { type AnswerOptions, checkAnswer } from './replies/check-answer';
import { checkWholePromptRead, isImplausible } from './replies/check-usage';
import type { Failure } from './replies/failures';

/** How one call went. A failure has usage and the `reply` where the model answered, but not usably. */
export type Outcome = {
  readonly headers: ResponseHeaders;
  readonly usage?: Usage;
  /** Set where `usage` is too low to be true, so that a budget must not rely on it. */
  readonly isUsageImplausible?: true;
} & (
  | { readonly answer: Decoded; readonly failure?: undefined; readonly reply?: undefined }
  | { readonly failure: Failure; readonly answer?: undefined; readonly reply?: Decoded }
);

export interface ClientOptions extends ConnectionOptions {
  /** Lowers the limit on one reply's size, for a host with little memory. */
  readonly maxReplyBytes?: number;
}

/** Makes single calls to one endpoint and checks what comes back. When to try again is its callers' decision. */
export class ModelClient {
  private readonly connection: Connection;
  private readonly maxReplyBytes: number;
  private protocol?: Protocol;
  private heldBytes = 0;

  public constructor(
    private readonly endpoint: EndpointSpec,
    options: ClientOptions,
  ) {
    this.connection = new Connection(endpoint, options);
    this.maxReplyBytes = options.maxReplyBytes ?? MAX_REPLY_BYTES;
  }

  /** How many bytes of replies the calls in flight hold now. A stream counts with what has been assembled. */
  public get replyBytes(): number {
    return this.heldBytes;
  }

  /** Throws only when the credentials cannot be had. */
  public async call(request: ChatRequest, options?: AnswerOptions): Promise<Outcome> {
    this.protocol ??= await protocolFor(this.endpoint);
    let encoded: HttpRequest;
    try {
      encoded = this.protocol.encode(request);
    } catch {
      const summary = 'The request is too large or too deeply nested to be written as JSON; simplify it';
      return { headers: {}, failure: { code: 'bad_request', summary } };
    }
    const maxBytes = Math.min(this.maxReplyBytes, maxReplyBytesFor(request));
    const reader = new ReplyReader(this.protocol, maxBytes, this.countBytes);
    try {
      const { reply, failure } = await this.connection.send(encoded, reader);
      if (failure) return { headers: reply?.headers ?? {}, failure };
      return outcomeOfReply(request, reply, this.protocol, this.connection, options);
    } finally {
      reader.release();
    }
  }

  /** Abandons the calls in flight. */
  public close(): Promise<void> {
    return this.connection.close();
  }

  private readonly countBytes = (change: number): void => {
    this.heldBytes += change;
  };
}

/** Reads and checks a reply whose status is 200, whether it came live or in a batch. It never throws. */
export function outcomeOfReply(
  request: ChatRequest,
  { status, headers, body }: HttpReply,
  protocol: Protocol,
  connection: Connection,
  options?: AnswerOptions,
): Outcome {
  const reply = { status, headers, body: connection.redactBody(body) };
  let usage: Usage | undefined;
  try {
    const parsed = parseJson(reply.body);
    usage = isObject(parsed) ? protocol.usageIn(parsed) : undefined;
    const decoded = decode(parsed, reply, request, protocol);
    const isUsageImplausible = (usage && isImplausible(usage, request, decoded.reply?.completion)) || undefined;
    if (!decoded.reply) return { headers, usage, isUsageImplausible, failure: connection.redact(decoded.failure) };

    const lost = usage && protocol.dropsOverflow ? checkWholePromptRead(usage, request) : undefined;
    // A server that dropped part of the prompt is right to count less.
    if (lost) return { headers, usage, failure: lost, reply: decoded.reply };
    const failure = checkAnswer(request, decoded.reply.completion, options);
    if (failure)
      return { headers, usage, isUsageImplausible, failure: connection.redact(failure), reply: decoded.reply };
    return {
      headers,
      usage,
      isUsageImplausible,
      answer: withBareContent(decoded.reply, asksForJson(request)),
    };
  } catch {
    const summary = `HTTP 200 from ${protocol.host} is malformed; check that the server speaks this API`;
    return { headers, usage, failure: { code: 'not_a_completion', summary } };
  }
}

import type { JsonObject } from '../../json';
import type { ChatRequest } from '../../request/schema';
import type { HttpReply, HttpRequest } from '../http/transport';
import type { Completion, Usage } from '../replies/answer';
import type { Failure } from '../replies/failures';

export interface Decoded {
  readonly completion: Completion;
  /** `completion` as JSON: the reply's own text where it came in that form. */
  readonly text: string;
}

/** One wire protocol, bound to an endpoint. */
export interface Protocol {
  /** What messages call the endpoint. */
  readonly host: string;
  /** Whether the server answers a prompt that is too long from a part of it. */
  readonly dropsOverflow?: boolean;
  /** The body alone, as a line of a provider's batch holds it. Fields that are not set may be `undefined`. */
  encodeBody(request: ChatRequest): JsonObject;
  encode(request: ChatRequest): HttpRequest;
  /** Reads the JSON of a reply whose status is 200. A reply that is a completion already is returned itself. */
  decode(body: unknown, reply: HttpReply, request: ChatRequest): Completion | Failure;
  /** Reads the usage alone, since a reply that cannot be decoded is billed too. */
  usageIn(body: JsonObject): Usage | undefined;
  /** Absent where the protocol has no server-sent events. */
  newAssembler?(): StreamAssembler;
}

/** Builds the reply that would have come unstreamed, one event at a time. */
export interface StreamAssembler {
  /** About how much it holds. */
  readonly bytes: number;
  add(data: string): void;
  /** Undefined if the stream was cut. */
  end(): unknown;
}

import type { JsonObject } from '../../json';
import type { ChatRequest } from '../../request/schema';
import type { HttpReply, HttpRequest } from '../http/transport';
import type { Completion } from '../replies/answer';
import type { Failure } from '../replies/failures';

export interface Decoded {
  readonly completion: Completion;
  /** `completion` as JSON: the reply's own text where it came in that form. */
  readonly text: string;
}

/** One wire protocol, bound to an endpoint. */
export interface Protocol {
  /** The body alone, as a line of a provider's batch holds it. Fields that are not set may be `undefined`. */
  encodeBody(request: ChatRequest): JsonObject;
  encode(request: ChatRequest): HttpRequest;
  /** Reads a reply whose status is 200. `model` stands in where the reply names none. */
  decode(reply: HttpReply, model?: string): Decoded | Failure;
}

import { isObject, type JsonObject } from '../../json';
import type { ChatRequest, PropertyName } from '../../request/schema';
import { baseUrlOf, fixedModelOf, hostOf, serverOf } from '../endpoints/endpoint';
import { lackedIn } from '../endpoints/limits';
import type { EndpointSpec } from '../endpoints/spec';
import { pathUnder } from '../endpoints/urls';
import { failureOfReply } from '../http/failures';
import type { HttpReply, HttpRequest } from '../http/transport';
import type { Completion } from '../replies/answer';
import type { Failure } from '../replies/failures';
import { assembleStream } from './chat-stream';
import type { Decoded, Protocol } from './protocol';
import { decodedFrom, parseBody, postJson } from './wire';

/** OpenAI's Chat Completions API, which most servers speak. */
export class ChatProtocol implements Protocol {
  private readonly host: string;
  private readonly origin: string;
  private readonly path: string;
  private readonly model?: string;
  private readonly renames: [string, string][];
  /** The check lets these through only with values that change nothing. */
  private readonly omitted: PropertyName[];

  public constructor(endpoint: EndpointSpec) {
    const url = baseUrlOf(endpoint);
    const { renames = {}, limits = {}, omitsModel } = serverOf(endpoint);
    this.host = hostOf(endpoint);
    this.origin = url.origin;
    this.path = pathUnder(url, '/chat/completions');
    this.model = fixedModelOf(endpoint);
    this.renames = Object.entries(renames);
    this.omitted = omitsModel ? ['model', ...lackedIn(limits)] : lackedIn(limits);
  }

  public encodeBody({ extra_body: extra, ...request }: ChatRequest): JsonObject {
    const body: JsonObject = request;
    body.model = this.model ?? request.model;
    if (request.stream) body.stream_options = { include_usage: true, ...request.stream_options };
    for (const name of this.omitted) if (name in body) body[name] = undefined;
    for (const [ours, theirs] of this.renames) {
      body[theirs] = body[ours];
      body[ours] = undefined;
    }
    return Object.assign(body, extra);
  }

  public encode(request: ChatRequest): HttpRequest {
    return postJson(this.origin, this.path, this.encodeBody(request));
  }

  public decode(reply: HttpReply): Decoded | Failure {
    const body = parseBody(reply.body, this.host, assembleStream);
    if ('code' in body) return body;
    const { parsed, streamed } = body;
    const failed = objectWithError(parsed);
    if (failed) return failureOfReply({ ...reply, body: JSON.stringify(failed) }, this.host);
    if (!hasChoices(parsed)) {
      return { code: 'interrupted', summary: `HTTP 200 from ${this.host} has no choices`, detail: reply.body };
    }
    return streamed ? decodedFrom(parsed) : { completion: parsed, text: reply.body };
  }
}

function objectWithError(parsed: unknown): unknown {
  const root = Array.isArray(parsed) ? parsed[0] : parsed;
  if (!isObject(root)) return undefined;
  return root.error ? root : Array.isArray(root.choices) && root.choices.find((choice) => choice?.error);
}

function hasChoices(parsed: unknown): parsed is Completion {
  return (
    isObject(parsed) && Array.isArray(parsed.choices) && parsed.choices.length > 0 && parsed.choices.every(isObject)
  );
}

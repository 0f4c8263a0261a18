import { isObject, type JsonObject } from '../../json';
import type { ChatRequest, PropertyName } from '../../request/schema';
import { baseUrlOf, fixedModelOf, hostOf, serverOf } from '../endpoints/endpoint';
import { isNeutral } from '../endpoints/limits';
import type { Server } from '../endpoints/servers';
import type { EndpointSpec } from '../endpoints/spec';
import { pathUnder } from '../endpoints/urls';
import { failureOfReply } from '../http/failures';
import type { HttpReply, HttpRequest } from '../http/transport';
import { type Completion, readUsage, type Usage } from '../replies/answer';
import type { Failure } from '../replies/failures';
import { ChatAssembler } from './chat-stream';
import type { Protocol, StreamAssembler } from './protocol';
import { postJson } from './wire';

/** OpenAI's Chat Completions API, which most servers speak. */
export class ChatProtocol implements Protocol {
  public readonly host: string;
  public readonly dropsOverflow?: boolean;
  private readonly server: Server;
  private readonly origin: string;
  private readonly path: string;
  private readonly model?: string;
  private readonly renames: [string, string][];
  /** The server may refuse these even with a value that changes nothing, so such a value is left out. */
  private readonly limited: PropertyName[];

  public constructor(endpoint: EndpointSpec) {
    const url = baseUrlOf(endpoint);
    this.server = serverOf(endpoint);
    const { renames = {}, limits = {} } = this.server;
    this.dropsOverflow = this.server.dropsOverflow;
    this.host = hostOf(endpoint);
    this.origin = url.origin;
    this.path = pathUnder(url, '/chat/completions');
    this.model = fixedModelOf(endpoint);
    this.renames = Object.entries(renames);
    this.limited = Object.keys(limits) as PropertyName[];
  }

  public encodeBody({ extra_body: extra, ...request }: ChatRequest): JsonObject {
    const body: JsonObject = request;
    body.model = this.server.omitsModel ? undefined : (this.model ?? request.model);
    const cap = request.max_completion_tokens;
    if (request.stream && !this.limited.includes('stream_options')) {
      body.stream_options = { include_usage: true, ...request.stream_options };
    }
    for (const name of this.limited) if (name in body && isNeutral(name, body[name])) body[name] = undefined;
    for (const [ours, theirs] of this.renames) {
      body[theirs] = body[ours];
      body[ours] = undefined;
    }
    Object.assign(body, extra);
    if (extra?.max_tokens !== undefined) Object.assign(body, { max_tokens: cap, max_completion_tokens: undefined });
    return this.server.amendBody?.(body) ?? body;
  }

  public encode(request: ChatRequest): HttpRequest {
    return postJson(this.origin, this.path, this.encodeBody(request));
  }

  public decode(body: unknown, reply: HttpReply): Completion | Failure {
    const failed = objectWithError(body);
    if (failed) return failureOfReply({ ...reply, body: JSON.stringify(failed) }, this.host);
    if (hasChoices(body)) return body;
    return { code: 'interrupted', summary: `HTTP 200 from ${this.host} has no choices`, detail: reply.body };
  }

  public usageIn(body: JsonObject): Usage | undefined {
    return readUsage(body);
  }

  public newAssembler(): StreamAssembler {
    return new ChatAssembler();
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

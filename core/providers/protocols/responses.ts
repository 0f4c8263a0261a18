import { isObject, type JsonObject, parseJson } from '../../json';
import { limitDepth } from '../../json-depth';
import type { ChatRequest } from '../../request/schema';
import { baseUrlOf, fixedModelOf, serverOf } from '../endpoints/endpoint';
import type { Server } from '../endpoints/servers';
import type { EndpointSpec } from '../endpoints/spec';
import { pathUnder } from '../endpoints/urls';
import { failureOfReply } from '../http/failures';
import type { HttpReply, HttpRequest } from '../http/transport';
import {
  type Completion,
  type CompletionToolCall,
  type CompletionUsage,
  readUsage,
  type Usage,
} from '../replies/answer';
import type { Failure } from '../replies/failures';
import type { Protocol, StreamAssembler } from './protocol';
import { responsesBody } from './responses-request';
import { postJson } from './wire';

interface Response {
  id?: string;
  created_at?: number;
  model?: string;
  service_tier?: string | null;
  status?: string;
  incomplete_details?: { reason?: string } | null;
  output: OutputItem[];
  usage?:
    | (CompletionUsage & {
        input_tokens?: number;
        output_tokens?: number;
        total_tokens?: number;
        input_tokens_details?: CompletionUsage['prompt_tokens_details'];
        output_tokens_details?: CompletionUsage['completion_tokens_details'];
      })
    | null;
}

interface OutputItem {
  type?: string;
  phase?: string | null;
  content?: { text?: string; refusal?: string; logprobs?: unknown[] }[] | null;
  call_id?: string;
  name?: string;
  arguments?: string;
  input?: string;
}

/** OpenAI's Responses API, behind the same request and the same result as Chat Completions. */
export class ResponsesProtocol implements Protocol {
  public readonly host: string;
  public readonly dropsOverflow?: boolean;
  private readonly server: Server;
  private readonly url: URL;
  private readonly path: string;
  private readonly model?: string;

  public constructor(endpoint: EndpointSpec) {
    this.url = baseUrlOf(endpoint);
    this.host = this.url.host;
    this.server = serverOf(endpoint);
    this.dropsOverflow = this.server.dropsOverflow;
    this.path = pathUnder(this.url, '/responses');
    this.model = fixedModelOf(endpoint);
  }

  public encodeBody(request: ChatRequest): JsonObject {
    const body = responsesBody(request, this.model ?? request.model);
    return this.server.amendBody?.(body) ?? body;
  }

  public encode(request: ChatRequest): HttpRequest {
    return postJson(this.url.origin, this.path, this.encodeBody(request));
  }

  public decode(body: unknown, reply: HttpReply): Completion | Failure {
    if (isObject(body) && body.error) {
      return failureOfReply({ ...reply, body: JSON.stringify({ error: body.error }) }, this.host);
    }
    if (hasOutput(body)) return completionOf(body);
    return { code: 'interrupted', summary: `HTTP 200 from ${this.host} has no output`, detail: reply.body };
  }

  public usageIn({ usage }: Pick<Response, 'usage'>): Usage | undefined {
    return readUsage({ usage: usage && usageOf(usage) });
  }

  /** A stream's last event holds the whole response, so no other is kept. */
  public newAssembler(): StreamAssembler {
    let last = '';
    return {
      get bytes() {
        return last.length;
      },
      add(data) {
        if (data.trim() !== '[DONE]') last = data;
      },
      end: () => finalResponse(limitDepth(parseJson(last))),
    };
  }
}

function finalResponse(event: unknown): unknown {
  if (!isObject(event) || typeof event.type !== 'string') return undefined;
  if (event.type === 'error') return { error: event.error ?? event };
  return /^response\.(completed|incomplete|failed)$/.test(event.type) ? event.response : undefined;
}

function hasOutput(parsed: unknown): parsed is Response {
  return isObject(parsed) && Array.isArray(parsed.output) && parsed.output.every(isObject);
}

function completionOf(response: Response): Completion {
  const { output, usage } = response;
  // Commentary is what a model says on the way to its answer.
  const messages = output.filter(({ type, phase }) => type === 'message' && phase !== 'commentary');
  const parts = messages.flatMap(({ content }) => content ?? []);
  const calls = output.flatMap(toolCallOf);
  const logprobs = parts.flatMap((part) => part.logprobs ?? []);
  const message = {
    role: 'assistant',
    content: parts.map((part) => part.text).join('') || null,
    refusal: parts.map((part) => part.refusal).join('') || null,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    id: response.id,
    object: 'chat.completion',
    created: response.created_at,
    model: response.model,
    service_tier: response.service_tier,
    choices: [
      {
        index: 0,
        message,
        logprobs: logprobs.length > 0 ? { content: logprobs } : null,
        finish_reason: unfinishedReason(response) ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
      },
    ],
    usage: usage && usageOf(usage),
  };
}

function usageOf(usage: NonNullable<Response['usage']>): CompletionUsage {
  const { cost, is_byok, cost_details, cost_in_usd_ticks } = usage;
  return {
    prompt_tokens: usage.input_tokens,
    completion_tokens: usage.output_tokens,
    total_tokens: usage.total_tokens,
    prompt_tokens_details: usage.input_tokens_details,
    completion_tokens_details: usage.output_tokens_details,
    ...{ cost, is_byok, cost_details, cost_in_usd_ticks },
  };
}

function toolCallOf({ type, call_id: id, name, arguments: given, input }: OutputItem): CompletionToolCall[] {
  if (type === 'function_call') return [{ id, type: 'function', function: { name, arguments: given } }];
  return type === 'custom_tool_call' ? [{ id, type: 'custom', custom: { name, input } }] : [];
}

function unfinishedReason({ status = 'completed', incomplete_details: details }: Response): string | undefined {
  if (status === 'completed') return undefined;
  if (status !== 'incomplete') return 'error';
  return details?.reason === 'content_filter' ? 'content_filter' : 'length';
}

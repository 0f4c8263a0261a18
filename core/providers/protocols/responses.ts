import { isObject, type JsonObject, parseJson } from '../../json';
import type { ChatRequest } from '../../request/schema';
import { baseUrlOf, fixedModelOf } from '../endpoints/endpoint';
import type { EndpointSpec } from '../endpoints/spec';
import { pathUnder } from '../endpoints/urls';
import { failureOfReply } from '../http/failures';
import type { HttpReply, HttpRequest } from '../http/transport';
import type { Completion, CompletionToolCall, CompletionUsage } from '../replies/answer';
import type { Failure } from '../replies/failures';
import { eventsIn } from './events';
import type { Decoded, Protocol } from './protocol';
import { responsesBody } from './responses-request';
import { decodedFrom, parseBody, postJson } from './wire';

interface Response {
  id?: string;
  created_at?: number;
  model?: string;
  service_tier?: string | null;
  status?: string;
  incomplete_details?: { reason?: string } | null;
  output: OutputItem[];
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    total_tokens?: number;
    input_tokens_details?: CompletionUsage['prompt_tokens_details'];
    output_tokens_details?: CompletionUsage['completion_tokens_details'];
  } | null;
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
  private readonly url: URL;
  private readonly path: string;
  private readonly model?: string;

  public constructor(endpoint: EndpointSpec) {
    this.url = baseUrlOf(endpoint);
    this.path = pathUnder(this.url, '/responses');
    this.model = fixedModelOf(endpoint);
  }

  public encodeBody(request: ChatRequest): JsonObject {
    return responsesBody(request, this.model ?? request.model);
  }

  public encode(request: ChatRequest): HttpRequest {
    return postJson(this.url.origin, this.path, this.encodeBody(request));
  }

  public decode(reply: HttpReply): Decoded | Failure {
    const { host } = this.url;
    const body = parseBody(reply.body, host, finalResponse);
    if ('code' in body) return body;
    const { parsed } = body;
    if (isObject(parsed) && parsed.error) {
      return failureOfReply({ ...reply, body: JSON.stringify({ error: parsed.error }) }, host);
    }
    if (hasOutput(parsed)) return decodedFrom(completionOf(parsed));
    return { code: 'interrupted', summary: `HTTP 200 from ${host} has no output`, detail: reply.body };
  }
}

/** A stream's last event holds the whole response. Undefined if the stream was cut. */
function finalResponse(stream: string): unknown {
  const event = parseJson(eventsIn(stream).findLast((data) => data.trim() !== '[DONE]') ?? '');
  if (!isObject(event)) return undefined;
  if (event.type === 'error') return { error: event.error ?? event };
  return /^response\.(completed|incomplete|failed)$/.test(String(event.type)) ? event.response : undefined;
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
    usage: usage && {
      prompt_tokens: usage.input_tokens,
      completion_tokens: usage.output_tokens,
      total_tokens: usage.total_tokens,
      prompt_tokens_details: usage.input_tokens_details,
      completion_tokens_details: usage.output_tokens_details,
    },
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

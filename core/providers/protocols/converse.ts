import { isObject, type JsonObject } from '../../json';
import { converseMessages } from '../../request/converse-messages';
import type { ChatRequest } from '../../request/schema';
import { toolDemand, toolName } from '../../request/tools';
import { BEDROCK_BASE_URL, baseUrlOf, hostOf, serverOf } from '../endpoints/endpoint';
import type { EndpointSpec } from '../endpoints/spec';
import { awsUrlOverride, pathUnder } from '../endpoints/urls';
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
import type { Protocol } from './protocol';
import { postJson, unlessEmpty } from './wire';

interface ConverseReply {
  output: { message?: { content?: Block[] } };
  stopReason: string;
  /** It quotes what the guardrail masked, so it is never stored or shown. */
  trace?: { guardrail?: { inputAssessment?: unknown; outputAssessments?: unknown } };
  serviceTier?: { type?: string };
  usage?: {
    inputTokens?: number;
    outputTokens?: number;
    cacheReadInputTokens?: number;
    cacheWriteInputTokens?: number;
  };
}

interface Block {
  text?: string;
  toolUse?: { toolUseId?: string; name?: string; input?: unknown };
}

const FINISH_REASONS: Readonly<Record<string, string>> = {
  end_turn: 'stop',
  stop_sequence: 'stop',
  tool_use: 'tool_calls',
  max_tokens: 'length',
  model_context_window_exceeded: 'length',
  content_filtered: 'content_filter',
  guardrail_intervened: 'content_filter',
  refusal: 'content_filter',
};
const NO_PARAMETERS = { type: 'object', properties: {} };

/** Amazon Bedrock's Converse API, which SAP AI Core also serves. */
export class ConverseProtocol implements Protocol {
  public readonly host: string;
  private readonly url: URL;
  private readonly omitsModel?: boolean;
  private readonly guardrail?: JsonObject;

  public constructor(endpoint: EndpointSpec) {
    const override = endpoint.baseUrl === BEDROCK_BASE_URL ? awsUrlOverride('BEDROCK_RUNTIME') : undefined;
    this.url = override ?? baseUrlOf(endpoint);
    this.host = override?.host ?? hostOf(endpoint);
    this.omitsModel = serverOf(endpoint).omitsModel;
    this.guardrail = guardrailOf(endpoint);
  }

  public encodeBody(request: ChatRequest): JsonObject {
    const { stop, service_tier: tier = 'auto' } = request;
    const { system, messages } = converseMessages(request.messages);
    return {
      system,
      messages,
      inferenceConfig: unlessEmpty({
        maxTokens: request.max_completion_tokens,
        temperature: request.temperature,
        topP: request.top_p,
        stopSequences: typeof stop === 'string' ? [stop] : stop,
      }),
      toolConfig: request.tools && toolConfigOf(request),
      outputConfig: unlessEmpty({ textFormat: textFormatOf(request), effort: request.reasoning_effort }),
      guardrailConfig: this.guardrail,
      serviceTier: tier === 'auto' ? undefined : { type: tier },
      requestMetadata: request.metadata,
      additionalModelRequestFields: request.extra_body,
    };
  }

  public encode(request: ChatRequest): HttpRequest {
    const suffix = this.omitsModel ? '/converse' : `/model/${encodeURIComponent(request.model)}/converse`;
    return postJson(this.url.origin, pathUnder(this.url, suffix), this.encodeBody(request));
  }

  public decode(body: unknown, reply: HttpReply, request: ChatRequest): Completion | Failure {
    if (!isConverseReply(body)) return failureOfReply(reply, this.host);
    return completionOf(body, request, reply.headers['x-amzn-requestid']?.toString());
  }

  public usageIn({ usage }: Pick<ConverseReply, 'usage'>): Usage | undefined {
    return readUsage({ usage: usage && usageOf(usage) });
  }
}

function guardrailOf({ server, deployment }: EndpointSpec): JsonObject | undefined {
  if (server !== 'bedrock' || !deployment) return undefined;
  const split = deployment.lastIndexOf(':');
  // Only the trace tells a masked answer from a blocked one.
  return {
    guardrailIdentifier: deployment.slice(0, split),
    guardrailVersion: deployment.slice(split + 1),
    trace: 'enabled',
  };
}

function toolConfigOf(request: ChatRequest): JsonObject {
  const { tools = [], tool_choice: choice } = request;
  const { allowed, required } = toolDemand(request);
  const isNamed = typeof choice === 'object' && choice.type !== 'allowed_tools';
  // Converse has no list of allowed tools, so the others are not offered.
  const offered = isNamed ? tools : tools.filter((tool) => allowed.includes(toolName(tool)));
  const specs = offered.flatMap((tool) => (tool.type === 'function' ? [tool.function] : []));
  return {
    tools: specs.map(({ name, description, parameters: json = NO_PARAMETERS, strict }) => ({
      toolSpec: { name, description: description || undefined, inputSchema: { json }, strict: strict || undefined },
    })),
    toolChoice: isNamed ? { tool: { name: allowed[0] } } : choice && { [required ? 'any' : 'auto']: {} },
  };
}

function textFormatOf({ response_format: format }: ChatRequest): JsonObject | undefined {
  if (format?.type !== 'json_schema') return undefined;
  const { name, description, schema } = format.json_schema;
  return { type: 'json_schema', structure: { jsonSchema: { name, description, schema: JSON.stringify(schema) } } };
}

function isConverseReply(parsed: unknown): parsed is ConverseReply {
  return isObject(parsed) && isObject(parsed.output) && typeof parsed.stopReason === 'string';
}

function completionOf(reply: ConverseReply, request: ChatRequest, id?: string): Completion {
  const { output, stopReason, serviceTier, usage } = reply;
  let content = '';
  const calls: CompletionToolCall[] = [];
  for (const { text = '', toolUse } of output.message?.content ?? []) {
    content += text;
    if (!toolUse) continue;
    const { toolUseId, name, input } = toolUse;
    calls.push({ id: toolUseId, type: 'function', function: { name, arguments: JSON.stringify(input ?? {}) } });
  }
  const message = { role: 'assistant', content: content || null, tool_calls: calls.length > 0 ? calls : undefined };
  return {
    id,
    object: 'chat.completion',
    created: Math.floor(Date.now() / 1000),
    model: request.model,
    service_tier: serviceTier?.type,
    choices: [{ index: 0, message, finish_reason: finishReasonOf(reply, request), native_finish_reason: stopReason }],
    usage: usage && usageOf(usage),
  };
}

function finishReasonOf({ stopReason, trace, usage }: ConverseReply, request: ChatRequest): string {
  const actions = actionsIn([trace?.guardrail?.inputAssessment, trace?.guardrail?.outputAssessments]);
  const isMasked =
    stopReason === 'guardrail_intervened' && actions.includes('ANONYMIZED') && !actions.includes('BLOCKED');
  if (!isMasked) return FINISH_REASONS[stopReason] ?? 'error';
  // The guardrail's stop reason replaces the model's, so only the count shows that the cap was reached.
  return (usage?.outputTokens ?? 0) >= (request.max_completion_tokens ?? Number.POSITIVE_INFINITY) ? 'length' : 'stop';
}

/** What each of a guardrail's policies did. */
function actionsIn(assessment: unknown): unknown[] {
  if (typeof assessment !== 'object' || assessment === null) return [];
  return Object.entries(assessment).flatMap(([key, value]) => (key === 'action' ? [value] : actionsIn(value)));
}

/** Converse leaves cached tokens out of `inputTokens`. */
function usageOf(usage: NonNullable<ConverseReply['usage']>): CompletionUsage {
  const {
    inputTokens = 0,
    outputTokens = 0,
    cacheReadInputTokens: read = 0,
    cacheWriteInputTokens: written = 0,
  } = usage;
  const prompt = inputTokens + read + written;
  return {
    prompt_tokens: prompt,
    completion_tokens: outputTokens,
    total_tokens: prompt + outputTokens,
    prompt_tokens_details: { cached_tokens: read, cache_write_tokens: written },
  };
}

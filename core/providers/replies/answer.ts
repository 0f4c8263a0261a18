import { isObject, objectsIn } from '../../json';
import { parseAnswerJson } from '../../json-digits';
import { withoutReasoning } from './reasoning';

/** A `chat.completion`, as leniently as servers send it. Every protocol's reply is brought into this form. */
export interface Completion {
  id?: string;
  object?: string;
  created?: number;
  model?: string;
  system_fingerprint?: string | null;
  service_tier?: string | null;
  choices: CompletionChoice[];
  usage?: CompletionUsage | null;
  x_groq?: { usage?: CompletionUsage } | null;
}

export interface CompletionChoice {
  index?: number;
  message?: CompletionMessage;
  finish_reason?: string | null;
  /** The provider's own word, where `finish_reason` is a translation. */
  native_finish_reason?: string | null;
  logprobs?: { content?: unknown[] | null } | null;
  error?: unknown;
}

export interface CompletionMessage {
  role?: string;
  content?: string | { type: string; text?: string }[] | null;
  reasoning_content?: string | null;
  refusal?: string | null;
  tool_calls?: CompletionToolCall[] | null;
  audio?: { transcript?: string } | null;
}

export interface CompletionToolCall {
  id?: string;
  type?: string;
  function?: { name?: string; arguments?: unknown };
  custom?: { name?: string; input?: string };
}

export interface CompletionUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number; audio_tokens?: number } | null;
  completion_tokens_details?: { reasoning_tokens?: number; audio_tokens?: number } | null;
  /** Dollars: OpenRouter's number, or Perplexity's parts. */
  cost?: number | { total_cost?: number } | null;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
  /** xAI's cost, in units of 10^-10 dollars. */
  cost_in_usd_ticks?: number;
}

export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** These two are parts of `inputTokens`. */
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
  /** Part of `outputTokens`. */
  readonly reasoningTokens: number;
  /** What the provider says that the call cost, fees included. */
  readonly usd?: number;
}

export interface ToolCall {
  readonly id?: string;
  readonly name: string;
  /** Parsed for a function (undefined if they are not JSON), and the plain input for a custom tool. */
  readonly arguments: unknown;
}

export interface Choice {
  /** Without any reasoning that led it. */
  readonly content: string;
  readonly toolCalls: ToolCall[];
  readonly finishReason: string;
  readonly logprobs?: unknown[];
}

/** What users read: the first choice's values, and every choice under `choices`. */
export interface Answer extends Choice {
  readonly choices: Choice[];
  readonly usage?: Usage;
  readonly model?: string;
  readonly systemFingerprint?: string;
  readonly serviceTier?: string;
}

export function readAnswer(completion: Completion): Answer {
  const choices = completion.choices.map((choice) => readChoice(choice));
  return {
    ...(choices[0] ?? readChoice({})),
    choices,
    usage: readUsage(completion),
    model: textIn(completion.model) || undefined,
    systemFingerprint: textIn(completion.system_fingerprint) || undefined,
    serviceTier: textIn(completion.service_tier) || undefined,
  };
}

/** Takes any shape that a server may send, so that no stored reply can stop a run's results. */
export function readChoice(
  { message, finish_reason: finish, logprobs }: CompletionChoice,
  parse = parseAnswerJson,
): Choice {
  const toolCalls = toolCallsIn(message).map((call) => readToolCall(call, parse));
  const finishReason = textIn(finish) || 'stop';
  return {
    content: withoutReasoning(textIn(message?.content)) || textIn(message?.audio?.transcript),
    toolCalls,
    // Gemini, and OpenAI for a named tool, end a tool call with `stop`.
    finishReason: finishReason === 'stop' && toolCalls.length > 0 ? 'tool_calls' : finishReason,
    logprobs: Array.isArray(logprobs?.content) ? logprobs.content : undefined,
  };
}

/** Mistral sends content as a list of parts, some of which are its reasoning. Anything else has no text. */
export function textIn(content: unknown): string {
  if (typeof content === 'string') return content;
  return objectsIn(content)
    .map(({ type, text }) => (type === 'text' && typeof text === 'string' ? text : ''))
    .join('');
}

/** Some servers send a lone call without its list, and `{}` for none. */
export function toolCallsIn(message: CompletionMessage | undefined): CompletionToolCall[] {
  const calls: unknown = message?.tool_calls;
  return objectsIn(isObject(calls) && Object.keys(calls).length > 0 ? [calls] : calls);
}

/** Some servers send both kinds, one of them empty. */
export function isCustom({ function: called, custom }: CompletionToolCall): boolean {
  return Boolean(custom?.name) && !called?.name;
}

function readToolCall(call: CompletionToolCall, parse: (json: string) => unknown): ToolCall {
  const id = textIn(call.id) || undefined;
  if (isCustom(call)) return { id, name: textIn(call.custom?.name), arguments: call.custom?.input ?? '' };
  const given = call.function?.arguments || '{}';
  return { id, name: textIn(call.function?.name), arguments: typeof given === 'string' ? parse(given) : given };
}

export function readUsage(completion: Pick<Completion, 'usage' | 'x_groq'>): Usage | undefined {
  const usage = completion.usage ?? completion.x_groq?.usage;
  const promptTokens = amount(usage?.prompt_tokens);
  // Some servers fill in zeros where they count nothing.
  if (!usage || promptTokens === 0) return undefined;
  const cacheReadTokens = amount(usage.prompt_tokens_details?.cached_tokens);
  const tokens = {
    // Grok on Azure leaves cached tokens out of `prompt_tokens`.
    inputTokens: cacheReadTokens > promptTokens ? promptTokens + cacheReadTokens : promptTokens,
    // Gemini leaves its thinking out of `completion_tokens`, but not out of the total.
    outputTokens: Math.max(amount(usage.completion_tokens), amount(usage.total_tokens) - promptTokens),
    cacheReadTokens,
    cacheWriteTokens: amount(usage.prompt_tokens_details?.cache_write_tokens),
    reasoningTokens: amount(usage.completion_tokens_details?.reasoning_tokens),
  };
  const usd = reportedCost(usage);
  return usd > 0 ? { ...tokens, usd } : tokens;
}

/** 0 where it is not known. */
function reportedCost({
  cost,
  is_byok: isOwnKey,
  cost_details: details,
  cost_in_usd_ticks: ticks,
}: CompletionUsage): number {
  const charged = amount(isObject(cost) ? cost.total_cost : cost) || amount(ticks) / 1e10;
  if (!isOwnKey) return charged;
  // With the user's own key, OpenRouter charges only its fee, and the model's provider bills the rest.
  const upstream = amount(details?.upstream_inference_cost);
  return upstream && upstream + charged;
}

/** A value that is no amount counts as 0, so that it cannot spoil a sum or lower what was spent. */
function amount(value: unknown): number {
  return typeof value === 'number' && value > 0 && Number.isFinite(value) ? value : 0;
}

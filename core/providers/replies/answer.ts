import { parseAnswerJson } from '../../json-digits';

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
}

export interface CompletionChoice {
  index?: number;
  message?: CompletionMessage;
  finish_reason?: string | null;
  logprobs?: { content?: unknown[] | null } | null;
  error?: unknown;
}

export interface CompletionMessage {
  role?: string;
  content?: string | { type: string; text?: string }[] | null;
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
}

export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** These two are parts of `inputTokens`. */
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
  /** Part of `outputTokens`. */
  readonly reasoningTokens: number;
}

export interface ToolCall {
  readonly id?: string;
  readonly name: string;
  /** Parsed for a function (undefined if they are not JSON), and the plain input for a custom tool. */
  readonly arguments: unknown;
}

export interface Choice {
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
    model: completion.model,
    systemFingerprint: completion.system_fingerprint ?? undefined,
    serviceTier: completion.service_tier ?? undefined,
  };
}

export function readChoice(
  { message, finish_reason: finish, logprobs }: CompletionChoice,
  parse = parseAnswerJson,
): Choice {
  const toolCalls = message?.tool_calls?.map((call) => readToolCall(call, parse)) ?? [];
  const finishReason = finish ?? 'stop';
  return {
    content: textIn(message?.content) || (message?.audio?.transcript ?? ''),
    toolCalls,
    // Gemini, and OpenAI for a named tool, end a tool call with `stop`.
    finishReason: finishReason === 'stop' && toolCalls.length > 0 ? 'tool_calls' : finishReason,
    logprobs: logprobs?.content ?? undefined,
  };
}

/** Mistral sends content as a list of parts, some of which are its reasoning. */
export function textIn(content: CompletionMessage['content']): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

function readToolCall(
  { id, function: called, custom }: CompletionToolCall,
  parse: (json: string) => unknown,
): ToolCall {
  if (custom) return { id, name: custom.name ?? '', arguments: custom.input ?? '' };
  const given = called?.arguments || '{}';
  return { id, name: called?.name ?? '', arguments: typeof given === 'string' ? parse(given) : given };
}

export function readUsage({ usage }: Pick<Completion, 'usage'>): Usage | undefined {
  const inputTokens = usage?.prompt_tokens;
  // Some servers fill in zeros where they count nothing.
  if (!usage || typeof inputTokens !== 'number' || inputTokens <= 0) return undefined;
  return {
    inputTokens,
    // Gemini leaves its thinking out of `completion_tokens`, but not out of the total.
    outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - inputTokens),
    cacheReadTokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}

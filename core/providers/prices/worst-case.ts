import { isObject } from '../../json';
import { cacheHintsIn } from '../../request/parts';
import type { ChatRequest } from '../../request/schema';
import { highestCost, type Price } from './rates';
import type { Spend } from './spend';

/** What a server's chat template adds, beyond what the request's own JSON punctuation already covers. */
const TEMPLATE_TOKENS = 32;
/** The instructions that providers add to describe tools or a schema. */
const PREAMBLE_TOKENS = 600;

/** Names the price that a request pays. */
export function priceKey(request: ChatRequest): string {
  const variant = hasUnlistedCosts(request) ? 'unlisted' : cachesForAnHour(request) ? '1h' : '';
  return `${request.model}|${request.service_tier ?? ''}|${variant}`;
}

/** Such cache writes cost more than the usual five-minute ones. */
export function cachesForAnHour(request: ChatRequest): boolean {
  const whole = request.extra_body?.cache_control;
  return (isObject(whole) && whole.ttl === '1h') || cacheHintsIn(request).some(({ ttl }) => ttl === '1h');
}

/** List prices per token do not cover audio or searches. */
export function hasUnlistedCosts({ audio, web_search_options: search, messages }: ChatRequest): boolean {
  return Boolean(audio || search) || messages.some(({ content }) => hasPart(content, (type) => type === 'input_audio'));
}

/** What must be added before a budget can hold for this request, if anything. */
export function missingBound(request: ChatRequest, maxInputTokens: number | undefined): string | undefined {
  if (request.max_completion_tokens === undefined) return 'has no cap on its output; add MaxTokens';
  if (maxInputTokens !== undefined || !hasHiddenInput(request)) return undefined;
  return 'has an image, audio, a file or a web search, whose tokens cannot be counted ahead; add maxInputTokens (--max-input-tokens)';
}

/** The most that a call can take, for any tokenizer: none makes more than one token of a byte. */
export function worstCase(
  request: ChatRequest,
  jsonBytes: number,
  price: Price | undefined,
  maxInputTokens?: number,
): Spend {
  const preamble = request.tools || request.response_format?.type === 'json_schema' ? PREAMBLE_TOKENS : 0;
  const input =
    maxInputTokens !== undefined && hasHiddenInput(request) ? maxInputTokens : jsonBytes + TEMPLATE_TOKENS + preamble;
  const output = outputCapOf(request) ?? 0;
  return { tokens: input + output, usd: price ? highestCost(price, input, output) : 0 };
}

export function outputCapOf({ max_completion_tokens: cap, n = 1 }: ChatRequest): number | undefined {
  return cap === undefined ? undefined : cap * n;
}

export function hasHiddenInput({ messages, web_search_options: search }: ChatRequest): boolean {
  return (
    search !== undefined ||
    messages.some(
      (message) =>
        'audio' in message || hasPart(message.content, (type) => !['text', 'refusal', 'thinking'].includes(type)),
    )
  );
}

function hasPart(content: ChatRequest['messages'][number]['content'], isWanted: (type: string) => boolean): boolean {
  return Array.isArray(content) && content.some((part) => isWanted(part.type));
}

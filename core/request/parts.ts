import type { JsonObject } from '../json';
import type { ChatRequest, Message } from './schema';

export type Part = Exclude<NonNullable<Message['content']>, string>[number];

/** A message's content as parts, an assistant's refusal included. */
export function partsOf(message: Message): Part[] {
  const { content = [] } = message;
  const parts: Part[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return 'refusal' in message && message.refusal ? [...parts, { type: 'refusal', refusal: message.refusal }] : parts;
}

/** The mark on a part that asks for the prompt up to there to be cached. */
export function cacheHintOf(part: Part): JsonObject | undefined {
  return part.type === 'refusal' || part.type === 'thinking'
    ? undefined
    : (part.cache_control ?? part.prompt_cache_breakpoint);
}

export function cacheHintsIn({ messages }: ChatRequest): JsonObject[] {
  return messages.flatMap<JsonObject>(({ content }) =>
    Array.isArray(content) ? content.flatMap<JsonObject>((part: Part) => cacheHintOf(part) ?? []) : [],
  );
}

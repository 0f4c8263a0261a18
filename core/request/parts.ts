import type { Message } from './schema';

export type Part = Exclude<NonNullable<Message['content']>, string>[number];

/** A message's content as parts, an assistant's refusal included. */
export function partsOf(message: Message): Part[] {
  const { content = [] } = message;
  const parts: Part[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return 'refusal' in message && message.refusal ? [...parts, { type: 'refusal', refusal: message.refusal }] : parts;
}

import { textOf } from '../../request/rules';
import type { ChatRequest } from '../../request/schema';
import { type Completion, textIn, toolCallsIn, type Usage } from './answer';
import type { Failure } from './failures';
import { withoutReasoning } from './reasoning';

/** A word, or a few characters of a script that has no spaces. Tokenizers hardly ever put more in one token. */
const AT_MOST_A_TOKEN = /[!-\u2e7f]{1,24}|\S{1,4}/g;
/** Shorter texts prove nothing about a count. */
const MIN_WORDS = 100;
/** No context is so small that a prompt of fewer words overflows it. */
const MIN_OVERFLOW_WORDS = 1000;

/** Whether the server reports far fewer tokens than the prompt or the reply must have taken. */
export function isImplausible(usage: Usage, request: ChatRequest, completion?: Completion): boolean {
  const output = outputTexts(completion);
  return (
    (usage.outputTokens === 0 && output.some(Boolean)) ||
    isFarMoreThan(output, usage.outputTokens) ||
    isFarMoreThan(promptTexts(request), usage.inputTokens)
  );
}

export function fewestOutputTokens(completion: Completion): number {
  return outputTexts(completion).reduce((sum, text) => sum + (text.match(AT_MOST_A_TOKEN)?.length ?? 0), 0);
}

/** For a server that drops what does not fit its context. Only its usage shows the loss. */
export function checkWholePromptRead({ inputTokens }: Usage, request: ChatRequest): Failure | undefined {
  if (!hasMoreWords(promptTexts(request), Math.max(MIN_OVERFLOW_WORDS, 1.05 * inputTokens))) return undefined;
  return {
    code: 'too_large',
    summary: `The server read only ${inputTokens} tokens of the prompt and dropped the rest; shorten the prompt, or raise the context size (OLLAMA_CONTEXT_LENGTH)`,
  };
}

function outputTexts(completion: Completion | undefined): string[] {
  return (completion?.choices ?? []).flatMap(({ message }) => [
    textIn(message?.content),
    ...toolCallsIn(message).map((call) => textIn(call.function?.arguments) || textIn(call.custom?.input)),
  ]);
}

/** Chat templates leave out the reasoning of earlier turns. */
function promptTexts({ messages }: ChatRequest): string[] {
  return messages.map((message) =>
    message.role === 'assistant' ? withoutReasoning(textOf(message)) : textOf(message),
  );
}

function isFarMoreThan(texts: string[], tokens: number): boolean {
  const limit = Math.max(MIN_WORDS, 2 * tokens);
  // Ordinary text has about four characters to a token, so honest usage is spared the count of words.
  return texts.reduce((length, text) => length + text.length, 0) > 4 * limit && hasMoreWords(texts, limit);
}

function hasMoreWords(texts: string[], limit: number): boolean {
  let words = 0;
  for (const text of texts) {
    for (AT_MOST_A_TOKEN.lastIndex = 0; AT_MOST_A_TOKEN.test(text); ) if (++words > limit) return true;
  }
  return false;
}

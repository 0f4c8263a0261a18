import { type ChatCompletionFunctionDefinition, computeChatCompletionTokenCount } from 'gpt-tokenizer/functionCalling';
import { textOf } from '../../request/rules';
import type { ChatRequest, Message } from '../../request/schema';

/** OpenAI's models since GPT-4o, also under a provider's prefix or as a fine-tune. */
const O200K_MODELS = /(^|[/.:])((chat)?gpt-(4o|4\.\d|[5-9]|oss)|o\d(-|$))/;

/** Whether the one tokenizer that we ship is this model's own. */
export function hasOwnTokenizer(model: string): boolean {
  return O200K_MODELS.test(model);
}

/** Loaded on demand, as its table takes a while. */
export async function loadTokenizer(): Promise<(text: string) => number> {
  const { countTokens } = await import('gpt-tokenizer/encoding/o200k_base');
  // To a server, `<|endoftext|>` in a prompt is plain text.
  const options = { disallowedSpecial: new Set<string>() };
  return (text) => countTokens(text, options);
}

/** Hands over each text that the model reads, and returns the tokens that frame them. */
export function framingTokens(request: ChatRequest, onText: (text: string) => void): number {
  const { messages, tools = [], response_format: format } = request;
  const functions: ChatCompletionFunctionDefinition[] = [];
  for (const tool of tools) {
    if (tool.type === 'function') functions.push(tool.function as ChatCompletionFunctionDefinition);
    else onText(JSON.stringify(tool.custom));
  }
  if (format?.type === 'json_schema') onText(JSON.stringify(format.json_schema));
  return computeChatCompletionTokenCount({ messages: messages.map(plainMessage), functions }, (text) => {
    onText(text);
    return 0;
  });
}

export interface PlainMessage {
  readonly role: string;
  readonly name?: string;
  readonly content: string;
}

/** A message with its parts and tool calls as one text. */
export function plainMessage(message: Message): PlainMessage {
  let content = textOf(message);
  for (const call of ('tool_calls' in message && message.tool_calls) || []) {
    content +=
      call.type === 'function'
        ? `\n${call.function.name}(${call.function.arguments})`
        : `\n${call.custom.name}(${call.custom.input})`;
  }
  return { role: message.role, name: 'name' in message ? message.name : undefined, content };
}

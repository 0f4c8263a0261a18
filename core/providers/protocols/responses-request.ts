import type { JsonObject } from '../../json';
import { type Part, partsOf } from '../../request/parts';
import { textOf } from '../../request/rules';
import type { ChatRequest, Message, Tool } from '../../request/schema';
import { toolName } from '../../request/tools';
import { unlessEmpty } from './wire';

/** A Chat Completions request as the Responses API wants it. */
export function responsesBody(request: ChatRequest, model: string): JsonObject {
  const { response_format: format, reasoning_effort: effort, web_search_options: search } = request;
  const tools = [...(request.tools ?? []).map(toolOf), ...(search ? [searchTool(search)] : [])];
  return {
    model,
    input: inputOf(request.messages),
    max_output_tokens: request.max_completion_tokens,
    temperature: request.temperature,
    top_p: request.top_p,
    include: request.logprobs ? ['message.output_text.logprobs'] : undefined,
    top_logprobs: request.top_logprobs,
    text: unlessEmpty({
      format: format?.type === 'json_schema' ? { type: format.type, strict: false, ...format.json_schema } : format,
      verbosity: request.verbosity,
    }),
    reasoning: effort && { effort },
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: toolChoiceOf(request),
    parallel_tool_calls: request.parallel_tool_calls,
    stream: request.stream,
    stream_options: unlessEmpty({ include_obfuscation: request.stream_options?.include_obfuscation }),
    // Unlike Chat Completions, this API keeps every prompt unless it is told not to.
    store: request.store ?? false,
    metadata: request.metadata,
    service_tier: request.service_tier,
    user: request.user,
    safety_identifier: request.safety_identifier,
    prompt_cache_key: request.prompt_cache_key,
    prompt_cache_retention: request.prompt_cache_retention,
    prompt_cache_options: request.prompt_cache_options,
    moderation: request.moderation,
    ...request.extra_body,
  };
}

function inputOf(messages: readonly Message[]): JsonObject[] {
  const items: JsonObject[] = [];
  const resultTypes = new Map<string, string>();
  for (const message of messages) {
    if (message.role === 'tool') {
      items.push({
        type: resultTypes.get(message.tool_call_id),
        call_id: message.tool_call_id,
        output: textOf(message),
      });
    } else if (message.role !== 'assistant') {
      const { role, content } = message;
      items.push({ role, content: typeof content === 'string' ? content : content.map(inputPart) });
    } else {
      const texts = partsOf(message).map((part) =>
        'refusal' in part ? part.refusal : 'text' in part ? part.text : '',
      );
      if (texts.length > 0) items.push({ role: 'assistant', content: texts.join('') });
      for (const call of message.tool_calls ?? []) {
        const [type, called] =
          'function' in call ? ['function_call', call.function] : ['custom_tool_call', call.custom];
        items.push({ type, call_id: call.id, ...called });
        resultTypes.set(call.id, `${type}_output`);
      }
    }
  }
  return items;
}

function inputPart(part: Part): JsonObject {
  switch (part.type) {
    case 'image_url': {
      const { image_url: image, ...rest } = part;
      return { ...rest, type: 'input_image', image_url: image.url, detail: image.detail ?? 'auto' };
    }
    case 'file': {
      const { file, ...rest } = part;
      return { ...rest, type: 'input_file', ...file };
    }
    default:
      return { ...part, type: 'input_text' };
  }
}

function toolOf(tool: Tool): JsonObject {
  // Here a function is strict unless it says otherwise.
  if (tool.type === 'function') return { type: 'function', parameters: null, strict: false, ...tool.function };
  const { grammar, ...format } = tool.custom.format ?? {};
  return { type: 'custom', ...tool.custom, format: unlessEmpty({ ...format, ...(grammar as object) }) };
}

function searchTool({ user_location: place, ...search }: NonNullable<ChatRequest['web_search_options']>): JsonObject {
  return { type: 'web_search', ...search, user_location: place && { type: place.type, ...place.approximate } };
}

function toolChoiceOf({ tool_choice: choice }: ChatRequest): unknown {
  if (typeof choice !== 'object') return choice;
  if (choice.type !== 'allowed_tools') return { type: choice.type, name: toolName(choice) };
  const { mode, tools } = choice.allowed_tools;
  return { type: choice.type, mode, tools: tools.map((tool) => ({ type: tool.type, name: toolName(tool) })) };
}

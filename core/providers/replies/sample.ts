import { sample } from 'openapi-sampler';
import type { JsonObject } from '../../json';
import { answerSchema, asksForJson } from '../../request/json-schemas';
import type { ChatRequest } from '../../request/schema';
import { toolDemand, toolName } from '../../request/tools';
import type { Completion, CompletionMessage } from './answer';

const SAMPLE_TEXT = '[sample answer: no model was called]';

/** A placeholder in the shape that the request asks for. */
export function sampleCompletion(request: ChatRequest): Completion {
  const message = sampleMessage(request);
  return { model: 'sample', choices: Array.from({ length: request.n ?? 1 }, (_, index) => ({ index, message })) };
}

function sampleMessage(request: ChatRequest): CompletionMessage {
  const { allowed, required } = toolDemand(request);
  const [declared] = answerSchema(request);
  const tool = (required || !declared) && request.tools?.find((each) => allowed.includes(toolName(each)));
  if (tool && tool.type === 'custom')
    return { tool_calls: [{ custom: { name: tool.custom.name, input: SAMPLE_TEXT } }] };
  if (tool)
    return { tool_calls: [{ function: { name: tool.function.name, arguments: sampleOf(tool.function.parameters) } }] };
  if (!asksForJson(request)) return { content: SAMPLE_TEXT };
  return { content: sampleOf(declared?.schema) };
}

function sampleOf(schema: JsonObject = { type: 'object' }): string {
  return JSON.stringify(sample(schema, { quiet: true, enablePatterns: true }, schema));
}

import { parseJson } from '../../json';
import { isTooDeep, MAX_JSON_DEPTH } from '../../json-depth';
import { withoutFence } from '../../json-digits';
import { answerSchema, asksForJson, validatorFor } from '../../request/json-schemas';
import type { ChatRequest } from '../../request/schema';
import { toolDemand, toolName } from '../../request/tools';
import { type Completion, type CompletionChoice, readChoice, type ToolCall } from './answer';
import type { Failure } from './failures';
import { asText } from './fields';

export interface AnswerOptions {
  /** Checks a reply that ended at the cap like any other, instead of failing it. */
  readonly acceptTruncated?: boolean;
}

const MAY_BE_JSON = /^\s*[[{`~]/;
const TOO_DEEP = `nested more than ${MAX_JSON_DEPTH} levels deep`;

/** Why a completion is not an answer to the request, if it is not. Several servers ignore what they do not support. */
export function checkAnswer(
  request: ChatRequest,
  { choices }: Completion,
  options: AnswerOptions = {},
): Failure | undefined {
  if (choices.length < (request.n ?? 1)) {
    const summary = `The server returned ${choices.length} of the ${request.n} choices that N asks for; remove N, or use a server that honours it`;
    return { code: 'empty', summary };
  }
  for (const choice of choices) {
    const failure = checkChoice(request, choice, options);
    if (failure) return failure;
  }
  return undefined;
}

function checkChoice(
  request: ChatRequest,
  choice: CompletionChoice,
  { acceptTruncated }: AnswerOptions,
): Failure | undefined {
  // To a schema, a long integer must still be a number.
  const { content, toolCalls, finishReason } = readChoice(choice, parseFenced);
  if (choice.message?.refusal) {
    return {
      code: 'refused',
      summary: 'The model refused to answer; reword the prompt',
      detail: asText(choice.message.refusal),
    };
  }
  const isTruncated = endedAtCap(choice);
  if (isTruncated && !acceptTruncated) return { code: 'truncated', summary: truncation(request.max_completion_tokens) };
  if (choice.native_finish_reason === 'guardrail_intervened' && finishReason === 'content_filter') {
    const summary = 'The guardrail blocked the prompt or the answer; reword the prompt, or change the guardrail';
    return { code: 'refused', summary, detail: content, isGuardrailBlock: true };
  }
  switch (finishReason) {
    case 'content_filter':
      return {
        code: 'refused',
        summary: "The provider's content filter blocked the answer; reword the prompt",
        isGuardrailBlock: true,
      };
    case 'error':
      return { code: 'interrupted', summary: 'The model ended its answer with an error; try again later' };
  }
  if (toolCalls.length > 0) return toolCalls.map((call) => checkToolCall(request, call)).find(Boolean);
  if (request.tool_choice && toolDemand(request).required) {
    const summary = 'The model called no tool, though tool_choice demands one; use a model and server that honour it';
    return { code: 'tool_mismatch', summary, detail: content };
  }
  if (content.trim() === '') {
    const fix = isTruncated ? 'raise MaxTokens, which also counts reasoning' : 'reword the prompt, or check stop';
    return { code: 'empty', summary: `The answer is empty; ${fix}` };
  }
  return checkFormat(request, content);
}

export function endedAtCap({ finish_reason: reason }: CompletionChoice): boolean {
  return reason === 'length' || reason === 'model_length';
}

function truncation(cap: number | undefined): string {
  return cap === undefined
    ? "The answer was truncated at the server's own limit; set a higher MaxTokens, or ask for less"
    : `The answer was truncated at the cap of ${cap} tokens; raise MaxTokens, which also counts reasoning`;
}

function checkToolCall(request: ChatRequest, { name, arguments: given }: ToolCall): Failure | undefined {
  const tool = request.tools?.find((declared) => toolName(declared) === name);
  if (!tool || !toolDemand(request).allowed.includes(name)) {
    const summary =
      'The model called a tool that the request does not allow; use a model and server that honour tool_choice';
    return { code: 'tool_mismatch', summary, detail: name };
  }
  const schema = tool.type === 'function' ? tool.function.parameters : undefined;
  const detail = unreadable(given) ?? (schema && validatorFor(schema)(given));
  if (!detail) return undefined;
  return {
    code: 'tool_mismatch',
    summary: `The arguments for ${name} do not fit its parameters; set strict to true`,
    detail,
  };
}

function unreadable(given: unknown): string | undefined {
  if (given === undefined) return 'they are not JSON';
  return isTooDeep(given) ? `they are ${TOO_DEEP}` : undefined;
}

function parseFenced(text: string): unknown {
  return parseJson(withoutFence(text));
}

function checkFormat(request: ChatRequest, content: string): Failure | undefined {
  const isJson = asksForJson(request);
  // Gates and fields read JSON in free text too.
  const value = isJson || MAY_BE_JSON.test(content) ? parseFenced(content) : undefined;
  if (isTooDeep(value)) return { code: 'schema_mismatch', summary: `The answer is ${TOO_DEEP}; ask for flatter JSON` };
  if (!isJson) return undefined;
  if (value === undefined) {
    const summary = 'The answer is not JSON; use a model and server that honour response_format';
    return { code: 'schema_mismatch', summary, detail: content };
  }
  const [declared] = answerSchema(request);
  const detail = declared && validatorFor(declared.schema)(value);
  if (!detail) return undefined;
  return { code: 'schema_mismatch', summary: 'The answer does not fit its schema; set strict to true', detail };
}

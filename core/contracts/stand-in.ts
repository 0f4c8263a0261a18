import { QuotingError, UserError } from '../errors';
import type { GateSpec } from '../gates/gate';
import { type Answer, type Completion, type CompletionMessage, readAnswer } from '../providers/replies/answer';
import { checkAnswer } from '../providers/replies/check-answer';
import type { ChatRequest } from '../request/schema';
import { toolDemand, toolName } from '../request/tools';

/** What takes an answer's place when there is none. */
export interface StandInSpec {
  readonly text: string;
  /** Takes the completion's previous answer instead, where it has one that fits. */
  readonly keepPrevious?: boolean;
}

/** The stand-in as an answer, if there is one. Where deploy-time values are not `known` yet, only the gate is checked. */
export function checkedStandIn(
  { whenUnanswered, gate }: { whenUnanswered?: StandInSpec; gate?: GateSpec },
  request: ChatRequest,
  known = true,
): Answer | undefined {
  if (!whenUnanswered) return undefined;
  if (gate && !gate.advisory) {
    throw new UserError(
      'whenUnanswered would let a deploy past a gate that judged nothing; remove it, or make the gate advisory. To pass one outage, use a waiver',
    );
  }
  return known ? readAnswer(standInReply(whenUnanswered, request)) : undefined;
}

/** The text as a reply to the request: its content, or the arguments of a call that it forces. Throws unless it fits. */
function standInReply({ text }: StandInSpec, request: ChatRequest): Completion {
  const choice = { message: messageOf(text, request) };
  const reply = {
    choices: Array.from({ length: request.n ?? 1 }, () => choice),
    usage: { prompt_tokens: 0, completion_tokens: 0 },
  };
  const failure = checkAnswer(request, reply);
  if (!failure) return reply;
  if (failure.code === 'empty') throw new UserError('the text of whenUnanswered is empty; give it some');
  const summary = `the text of whenUnanswered is not JSON that fits the request's ${choice.message.tool_calls ? 'tool' : 'ResponseFormat'}`;
  throw new QuotingError(summary, `${summary} [${failure.detail}]; write it as the model would`);
}

function messageOf(text: string, request: ChatRequest): CompletionMessage {
  const { allowed, required } = toolDemand(request);
  if (!required) return { content: text };
  const [name] = allowed;
  if (allowed.length > 1) {
    throw new UserError(
      `whenUnanswered cannot choose among the tools ${allowed.join(', ')}; force one of them with ToolChoice, or remove it`,
    );
  }
  const isCustom = request.tools?.some((tool) => tool.type === 'custom' && toolName(tool) === name);
  return { tool_calls: [isCustom ? { custom: { name, input: text } } : { function: { name, arguments: text } }] };
}

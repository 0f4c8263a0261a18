import { parseAnswerJson } from '../../json-digits';
import type { Outcome } from '../../providers/client';
import { type Choice, readAnswer } from '../../providers/replies/answer';
import type { Failure } from '../../providers/replies/failures';
import { choiceAsText } from '../../providers/replies/fields';
import { answerSchema } from '../../request/json-schemas';
import type { ChatRequest, Message } from '../../request/schema';
import { toolDemand } from '../../request/tools';
import type { Call, Task } from './task';

/** Asks again, saying what was wrong, while the reply misses its schema or tool choice. */
export function* withRepairs(call: Call, repairs: number): Task {
  let outcome: Outcome = yield call;
  for (let repair = 1; repair <= repairs; repair++) {
    const { failure, reply } = outcome;
    if (!reply || (failure?.code !== 'schema_mismatch' && failure?.code !== 'tool_mismatch')) break;
    const choice = readAnswer(reply.completion);
    // As text, since a protocol would want a result for each tool call that is sent back.
    const said = choiceAsText(choice);
    const added: Message[] = [
      ...(said.trim() ? [{ role: 'assistant' as const, content: said }] : []),
      { role: 'user', content: correction(call.request, choice, failure) },
    ];
    const addedBytes = Buffer.byteLength(JSON.stringify(added));
    const request = { ...call.request, messages: [...call.request.messages, ...added] };
    outcome = yield { ...call, request, bytes: call.bytes + addedBytes, addedBytes, repair };
    // What needs fixing is what the first reply lacked, and not the length of the model's excuse.
    if (outcome.failure && outcome.failure.code === 'truncated') return { ...outcome, failure, reply };
    // A repair that gets no reply must not lose the one that was paid for.
    if (outcome.failure && !outcome.reply) return { ...outcome, reply };
  }
  return outcome;
}

function correction(request: ChatRequest, { content, toolCalls }: Choice, { code, detail }: Failure): string {
  if (code === 'tool_mismatch') {
    const wrong = toolCalls.length > 0 ? `That tool call is not valid: ${detail}.` : 'That reply calls no tool.';
    const { allowed } = toolDemand(request);
    return allowed.length > 0
      ? `${wrong} Call one of these tools, with arguments that fit its parameters: ${allowed.join(', ')}.`
      : `${wrong} Answer without calling a tool.`;
  }
  const wrong = parseAnswerJson(content) === undefined ? 'is not valid JSON' : `does not fit the schema: ${detail}`;
  // A server that ignores the response format has never shown the model its schema.
  const schema = answerSchema(request)[0]?.schema;
  return `That reply ${wrong}. Reply again with only JSON${schema ? ` that fits this schema: ${JSON.stringify(schema)}` : '.'}`;
}

import { isTooDeep, MAX_JSON_DEPTH } from '../../json-depth';
import { withoutFence } from '../../json-digits';
import type { ChatRequest } from '../../request/schema';
import type { HttpReply } from '../http/transport';
import { type Completion, textIn } from '../replies/answer';
import type { Failure } from '../replies/failures';
import { withoutReasoning } from '../replies/reasoning';
import type { Decoded, Protocol } from './protocol';

/** `parsed` is the reply's JSON, if it is JSON. */
export function decode(
  parsed: unknown,
  reply: HttpReply,
  request: ChatRequest,
  protocol: Protocol,
): { reply: Decoded } | { reply?: undefined; failure: Failure } {
  const failure = checkBody(parsed, reply.body, protocol.host);
  if (failure) return { failure };
  const decoded = protocol.decode(parsed, reply, request);
  if (!('choices' in decoded)) return { failure: decoded };
  return { reply: { completion: decoded, text: decoded === parsed ? reply.body : JSON.stringify(decoded) } };
}

function checkBody(parsed: unknown, body: string, host: string): Failure | undefined {
  if (isTooDeep(parsed)) {
    const summary = `The reply from ${host} is nested more than ${MAX_JSON_DEPTH} levels deep; ask for flatter JSON`;
    return { code: 'not_a_completion', summary };
  }
  if (parsed !== undefined) return undefined;
  if (/^\s*([{[]|$)/.test(body)) return { code: 'interrupted', summary: `The reply from ${host} was cut off` };
  const summary = `HTTP 200 from ${host} is not JSON; check the base URL, which usually ends in /v1`;
  return { code: 'not_a_completion', summary, detail: body };
}

/**
 * The reply with only the answer in each `content`, for those who read it raw. Leading reasoning moves to
 * `reasoning_content`, and a code fence goes where JSON was asked for. A reply with neither is returned itself.
 */
export function withBareContent(decoded: Decoded, isJson: boolean): Decoded {
  const choices = decoded.completion.choices.map((choice) => {
    const given = textIn(choice.message?.content);
    const answer = withoutReasoning(given);
    const content = isJson ? withoutFence(answer) : answer;
    // Reading the result must not take a second piece for reasoning.
    if (content === given || withoutReasoning(content) !== content) return choice;
    const reasoning = given.slice(0, given.length - answer.length).trim();
    return { ...choice, message: { ...(reasoning && { reasoning_content: reasoning }), ...choice.message, content } };
  });
  if (choices.every((choice, index) => choice === decoded.completion.choices[index])) return decoded;
  const completion: Completion = { ...decoded.completion, choices };
  return { completion, text: JSON.stringify(completion) };
}

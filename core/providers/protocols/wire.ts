import { type JsonObject, parseJson } from '../../json';
import type { HttpRequest } from '../http/transport';
import type { Completion } from '../replies/answer';
import type { Failure } from '../replies/failures';
import type { Decoded } from './protocol';

const HEADERS = { 'content-type': 'application/json', 'user-agent': 'cdk-chat-completions' };

export function postJson(origin: string, path: string, body: JsonObject): HttpRequest {
  return { method: 'POST', origin, path, headers: HEADERS, body: JSON.stringify(body) };
}

/** Servers refuse an empty group of settings, so one in which nothing is set is left out. */
export function unlessEmpty(group: JsonObject): JsonObject | undefined {
  return Object.values(group).some((value) => value !== undefined) ? group : undefined;
}

/** Goes by the body, since servers stream when not asked to and the reverse, under any content type. */
export function parseBody(
  body: string,
  host: string,
  assemble?: (stream: string) => unknown,
): { parsed: unknown; streamed: boolean } | Failure {
  const streamed = !/^\s*([{[]|$)/.test(body);
  if (streamed && !(assemble && /^(data|event)?:/m.test(body))) {
    const summary = `HTTP 200 from ${host} is not JSON; check the base URL, which usually ends in /v1`;
    return { code: 'not_a_completion', summary, detail: body };
  }
  const parsed = streamed ? assemble?.(body) : parseJson(body);
  if (parsed === undefined) return { code: 'interrupted', summary: `The reply from ${host} was cut off` };
  return { parsed, streamed };
}

export function decodedFrom(completion: Completion): Decoded {
  return { completion, text: JSON.stringify(completion) };
}

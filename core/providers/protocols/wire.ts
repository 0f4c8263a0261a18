import type { JsonObject } from '../../json';
import type { HttpRequest } from '../http/transport';

const HEADERS = { 'content-type': 'application/json', 'user-agent': 'cdk-chat-completions' };

export function postJson(origin: string, path: string, body: JsonObject): HttpRequest {
  return { method: 'POST', origin, path, headers: HEADERS, body: JSON.stringify(body) };
}

/** Servers refuse an empty group of settings, so one in which nothing is set is left out. */
export function unlessEmpty(group: JsonObject): JsonObject | undefined {
  return Object.values(group).some((value) => value !== undefined) ? group : undefined;
}

import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../json';
import { respell } from './respell';
import type { ChatRequest } from './schema';

/**
 * Another model gets the first choice's request, so its endpoint's defaults do not apply. This finds one that would be
 * lost: the user's properties do not override it, and the request does not have it already.
 */
export function droppedDefault(
  defaults: JsonObject | undefined,
  typed: JsonObject,
  request: ChatRequest,
): string | undefined {
  const own = respell(typed, []);
  const isDropped = ([name, value]: [string, unknown]): boolean =>
    name !== 'model' && !(name in own) && !isDeepStrictEqual(value, (request as JsonObject)[name]);
  return Object.entries(respell(defaults ?? {}, [])).find(isDropped)?.[0];
}

import type { JsonObject } from '../json';
import { fold } from './spelling';

/** The properties with another model, if one is given, in whichever spelling they named theirs. */
export function withModel(properties: JsonObject, model: string | undefined): JsonObject {
  if (model === undefined) return properties;
  return { ...Object.fromEntries(Object.entries(properties).filter(([key]) => fold(key) !== 'model')), model };
}

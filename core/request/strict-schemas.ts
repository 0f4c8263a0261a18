import { isObject, type JsonObject } from '../json';
import type { Finding, Path, Rule } from './findings';
import { answerSchema, type DeclaredSchema, toolSchemas } from './json-schemas';

const REFUSED_KEYWORDS = ['allOf', 'not', 'if', 'then', 'else', 'dependentRequired', 'dependentSchemas'];
const MAX_DEPTH = 10;
const MAX_PROPERTIES = 5000;
const MAX_ENUM_VALUES = 1000;

interface Place {
  readonly schema: JsonObject;
  readonly path: Path;
  readonly depth: number;
}

/** What OpenAI demands of a schema with `strict: true`. */
export const STRICT_SCHEMA_RULES: readonly Rule[] = [
  { reads: ['response_format'], check: (request) => answerSchema(request).flatMap(strictFindings) },
  { reads: ['tools'], check: (request) => toolSchemas(request).flatMap(strictFindings) },
];

function strictFindings({ schema, path, strict }: DeclaredSchema): Finding[] {
  if (!strict) return [];
  const places = [...placesIn({ schema, path, depth: 0 })];
  const total = (count: (schema: JsonObject) => number): number =>
    places.reduce((sum, place) => sum + count(place.schema), 0);
  const overall = [
    (schema.type !== 'object' || schema.anyOf) && 'must be one object at its root; wrap it in one',
    places.some((place) => place.depth > MAX_DEPTH) && `nests more than ${MAX_DEPTH} levels; flatten it`,
    total((inner) => propertyNames(inner).length) > MAX_PROPERTIES &&
      `has over ${MAX_PROPERTIES} properties; drop some`,
    total((inner) => listOf(inner.enum).length) > MAX_ENUM_VALUES &&
      `has over ${MAX_ENUM_VALUES} enum values; drop some`,
  ].flatMap((message) => (message ? [{ path, message }] : []));
  return [...overall, ...places.flatMap((place) => [...localFindings(place)])].map((finding) => ({
    ...finding,
    message: `${finding.message}, or set strict to false`,
  }));
}

function* localFindings({ schema, path }: Place): Iterable<Finding> {
  for (const keyword of REFUSED_KEYWORDS.filter((keyword) => keyword in schema)) {
    yield { path: [...path, keyword], message: 'is not allowed in a strict schema; remove it' };
  }
  if (![schema.type].flat().includes('object')) return;
  if (schema.additionalProperties !== false) yield { path, message: 'is strict; add additionalProperties: false' };
  const optional = propertyNames(schema).filter((name) => !listOf(schema.required).includes(name));
  if (optional.length > 0) yield { path, message: `is strict; add ${optional.join(', ')} to required` };
}

function* placesIn(place: Place): Iterable<Place> {
  yield place;
  const { schema, path, depth } = place;
  if (isObject(schema.items)) yield* placesIn({ schema: schema.items, path: [...path, 'items'], depth });
  for (const keyword of ['properties', '$defs', 'definitions', 'anyOf']) {
    const group = schema[keyword] ?? {};
    for (const [key, inner] of Object.entries(group)) {
      if (!isObject(inner)) continue;
      const innerPath = [...path, keyword, Array.isArray(group) ? Number(key) : key];
      yield* placesIn({ schema: inner, path: innerPath, depth: keyword === 'properties' ? depth + 1 : depth });
    }
  }
}

const propertyNames = (schema: JsonObject): string[] => Object.keys(schema.properties ?? {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

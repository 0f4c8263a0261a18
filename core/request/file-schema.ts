import * as z from 'zod';
import { isObject, type JsonObject, mapValues } from '../json';
import { requestSchema } from './schema';
import { fold, namesOf, pascalCase } from './spelling';

/** A JSON Schema for properties files, which editors use for completion. It takes keys in any spelling. */
export function propertiesFileSchema(): JsonObject {
  const { $schema, ...wire } = z.toJSONSchema(requestSchema, { target: 'draft-7' });
  // An endpoint's defaults may supply any property, so a file need not hold the required ones.
  const file = inAnySpelling({
    ...wire,
    required: [],
    properties: { $schema: { type: 'string' }, ...wire.properties },
  });
  return { $schema, title: 'ChatCompletionsProperties', ...file };
}

function inAnySpelling(schema: JsonObject): JsonObject {
  const { properties, required = [], items, anyOf, oneOf, ...rest } = schema as z.core.JSONSchema.Schema;
  const branches = (anyOf ?? oneOf) as JsonObject[] | undefined;
  if (branches) return { ...rest, anyOf: branches.map(inAnySpelling) };
  if (isObject(items)) {
    const item = inAnySpelling(items);
    return { anyOf: [{ ...rest, items: item }, { allOf: [{ type: 'object' }, item] }] };
  }
  if (!properties) return rest.type === 'object' ? { ...rest, type: ['object', 'string'] } : rest;

  const fields = Object.entries(
    mapValues(properties, (inner) => ({ anyOf: [inAnySpelling(inner as JsonObject), { type: 'null' }] })),
  );
  const demanded = required.filter((name) => name !== 'type');
  return {
    ...rest,
    // Only for completion; `patternProperties` does the checking.
    properties: Object.fromEntries(fields.flatMap(([name]) => namesOf(name).map((each) => [pascalCase(each), {}]))),
    patternProperties: Object.fromEntries(fields.map(([name, inner]) => [spellingsOf(name), inner])),
    ...(demanded.length > 0 && {
      allOf: demanded.map((name) => ({ not: { propertyNames: { not: { pattern: spellingsOf(name) } } } })),
    }),
  };
}

function spellingsOf(wireName: string): string {
  const anyCase = (name: string): string => [...fold(name)].map((c) => `[${c}${c.toUpperCase()}]`).join('_?');
  return `^(${namesOf(wireName).map(anyCase).join('|')})$`;
}

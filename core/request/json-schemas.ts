import type { JsonObject } from '../json';
import type { Path } from './findings';
import { compilePattern, type Pattern, PatternTimeoutError } from './pattern';
import type { ChatRequest } from './schema';
import type { Validator } from './schema-compiler';

export interface DeclaredSchema {
  readonly path: Path;
  readonly schema: JsonObject;
  readonly strict: boolean;
}

const MAX_CACHED = 1000;
const byIdentity = new WeakMap<JsonObject, Validator>();
const byText = new Map<string, Validator>();

export function asksForJson({ response_format: format }: ChatRequest): boolean {
  return format !== undefined && format.type !== 'text';
}

export function answerSchema({ response_format: format }: Partial<ChatRequest>): DeclaredSchema[] {
  if (format?.type !== 'json_schema' || !format.json_schema?.schema) return [];
  const { schema, strict = false } = format.json_schema;
  return [{ path: ['response_format', 'json_schema', 'schema'], schema, strict }];
}

export function toolSchemas({ tools = [] }: ChatRequest): DeclaredSchema[] {
  return tools.flatMap((tool, index) => {
    if (tool.type !== 'function' || !tool.function.parameters) return [];
    const { parameters: schema, strict = false } = tool.function;
    return [{ path: ['tools', index, 'function', 'parameters'], schema, strict }];
  });
}

/** Throws if the schema is not valid JSON Schema. */
export function validatorFor(schema: JsonObject): Validator {
  let validator = byIdentity.get(schema);
  if (!validator) {
    const text = JSON.stringify(schema);
    if (byText.size >= MAX_CACHED) byText.clear();
    validator = byText.get(text) ?? compile(schema);
    byText.set(text, validator);
    byIdentity.set(schema, validator);
  }
  return validator;
}

function compile(schema: JsonObject): Validator {
  // Loaded on first use, as most requests have no schema.
  const { compile: compileSchema }: typeof import('./schema-compiler') = require('./schema-compiler');
  // Passed in, as the compiler's bundle would otherwise hold the pattern library for every schema.
  const validator = compileSchema(schema, patternOf);
  return (value) => {
    try {
      return validator(value);
    } catch (error) {
      if (error instanceof PatternTimeoutError) return error.message;
      throw error;
    }
  };
}

/** Models' patterns are plain ECMAScript, in which `\-` and `\_` are allowed, unless they use `\p{…}`. */
function patternOf(source: string): Pattern {
  return compilePattern(source, /\\[pPu]\{/.test(source) ? 'u' : '');
}

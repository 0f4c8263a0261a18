import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { isObject, type JsonObject } from '../json';
import type { Pattern } from './pattern';

const compilers = new Map<boolean, Ajv>();

/** Says what is wrong with a value, or nothing. */
export type Validator = (value: unknown) => string | undefined;

type PatternCompiler = (source: string) => Pattern;

export function compile({ $schema, $async: _, ...given }: JsonObject, patternOf: PatternCompiler): Validator {
  const text = JSON.stringify(given);
  // A list under `items` is draft 7's tuple, which services take in a schema of any draft.
  const hasOldTuple = text.includes('"items":[{') && !text.includes('"prefixItems":');
  const ajv = compilerFor(hasOldTuple || String($schema).includes('draft-0'), patternOf);
  const schema: JsonObject = JSON.parse(text, (_key, value) => withoutBareNullable(value));
  const validate = ajv.compile(schema);
  ajv.removeSchema(schema);
  return (value) => {
    const error = validate(value) ? undefined : validate.errors?.[0];
    if (!error) return undefined;
    const named = error.params.additionalProperty ?? error.params.allowedValues?.join(', ');
    return `${error.instancePath || 'it'} ${error.message}${named ? ` (${named})` : ''}`;
  };
}

function compilerFor(draft7: boolean, patternOf: PatternCompiler): Ajv {
  let ajv = compilers.get(draft7);
  if (!ajv) {
    ajv = new (draft7 ? Ajv : Ajv2020)({
      strict: false,
      logger: false,
      // Compiling refuses a malformed keyword too, at a fraction of the meta-schema's cost.
      meta: false,
      validateSchema: false,
      code: { optimize: false, regExp: Object.assign(patternOf, { code: 'patternOf' }) },
      multipleOfPrecision: 9,
    });
    addFormats(ajv);
    compilers.set(draft7, ajv);
  }
  return ajv;
}

/** Ajv takes OpenAPI's `nullable` only beside a `type`, and services also beside `anyOf`, `enum` or `$ref`. */
function withoutBareNullable(node: unknown): unknown {
  if (!isObject(node) || typeof node.nullable !== 'boolean' || 'type' in node) return node;
  const { nullable, $defs, definitions, ...rest } = node;
  return { $defs, definitions, ...(nullable ? { if: { type: 'null' }, else: rest } : rest) };
}

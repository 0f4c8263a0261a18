import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import type { JsonObject } from '../json';
import type { Validator } from './json-schemas';

const compilers = new Map<boolean, Ajv>();

export function compile({ $schema, $async: _, ...schema }: JsonObject): Validator {
  const ajv = compilerFor(String($schema).includes('draft-0'));
  const validate = ajv.compile(schema);
  ajv.removeSchema(schema);
  return (value) => {
    const error = validate(value) ? undefined : validate.errors?.[0];
    if (!error) return undefined;
    const named = error.params.additionalProperty ?? error.params.allowedValues?.join(', ');
    return `${error.instancePath || 'it'} ${error.message}${named ? ` (${named})` : ''}`;
  };
}

function compilerFor(draft7: boolean): Ajv {
  let ajv = compilers.get(draft7);
  if (!ajv) {
    ajv = new (draft7 ? Ajv : Ajv2020)({
      strict: false,
      logger: false,
      // Compiling refuses a malformed keyword too, at a fraction of the meta-schema's cost.
      meta: false,
      validateSchema: false,
      // Models' patterns are plain ECMAScript, in which `\-` and `\_` are allowed, unless they use `\p{…}`.
      code: { optimize: false, regExp: Object.assign(patternOf, { code: 'patternOf' }) },
      multipleOfPrecision: 9,
    });
    addFormats(ajv);
    compilers.set(draft7, ajv);
  }
  return ajv;
}

function patternOf(source: string): RegExp {
  return new RegExp(source, /\\[pPu]\{/.test(source) ? 'u' : '');
}

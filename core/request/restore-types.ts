import { UserError } from '../errors';
import { isObject, type JsonObject } from '../json';
import { type Outline, outlineOf } from './outline';
import { requestSchema } from './schema';
import { fold } from './spelling';

// CloudFormation turns every scalar into text, and loses the order of keys. `respell` restores what the request's
// schema has a type for. This restores the rest: JSON Schemas, and the maps that no schema describes.

const NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const CONSTANTS = new Map<string, unknown>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

const NUMBER_OR_FLAG =
  /^((min|max)(imum|Length|Items|Properties|Contains)|exclusiveM(in|ax)imum|multipleOf|uniqueItems|nullable|readOnly|writeOnly|deprecated)$/;
const TEXT =
  /^(\$(?!defs)\w+|type|title|description|pattern|format|required|dependentRequired|propertyOrdering|content(Encoding|MediaType))$/;
const SCHEMAS_BY_NAME = /^(properties|patternProperties|\$defs|definitions|dependentSchemas|dependencies)$/;
const SCHEMAS_OF_PARTS =
  /^(items|prefixItems|contains|propertyNames|contentSchema|(additional|unevaluated)(Items|Properties))$/;
/** These describe the same value as the schema around them, so its declared type holds in them too. */
const SCHEMAS_OF_SELF = /^(allOf|anyOf|oneOf|not|if|then|else)$/;

/** Where a value is, and the map around it that could be given as JSON text instead. */
interface Place {
  readonly path: string;
  readonly whole: string;
}

/** A resource's properties with their types back, and their keys in an order that is the same in every event. */
export function restoreTypes(properties: JsonObject): JsonObject {
  return restore(properties, outlineOf(requestSchema), '') as JsonObject;
}

/** Text is left alone: where a map was expected it is JSON, which keeps its own types and order. */
function restore(value: unknown, outline: Outline, path: string, name = ''): unknown {
  const { items, values, fields } = outline;
  if (Array.isArray(value)) return value.map((item, index) => restore(item, items ?? outline, `${path}[${index}]`));
  if (!isObject(value)) return value;
  if (name === 'schema' || name === 'parameters') return restoreSchema(value, { path, whole: path });
  if (values?.scalars.size === 0) return restoreValue(value, {}, { path, whole: path });
  if (!values && fields.size === 0 && items) return restore(value, items, path);
  return mapSorted(value, (inner, key) => {
    const field = fields.get(fold(key));
    return field ? restore(inner, field.outline, path ? `${path}.${key}` : key, field.name) : inner;
  });
}

function restoreSchema(schema: unknown, place: Place, outer: JsonObject = {}): unknown {
  if (Array.isArray(schema)) return schema.map((item, index) => restoreSchema(item, at(place, index), outer));
  if (!isObject(schema)) return schema === 'true' || schema === 'false' ? schema === 'true' : schema;
  const declared = { ...outer, ...schema };
  return mapSorted(schema, (value, keyword) => {
    const here = at(place, keyword);
    if (TEXT.test(keyword)) return value;
    if (NUMBER_OR_FLAG.test(keyword)) return typeof value === 'string' ? (readingOf(value) ?? value) : value;
    if (SCHEMAS_OF_PARTS.test(keyword)) return restoreSchema(value, here);
    if (SCHEMAS_OF_SELF.test(keyword)) return restoreSchema(value, here, { type: declared.type });
    if (SCHEMAS_BY_NAME.test(keyword) && isObject(value)) {
      // A model writes its fields in this order, which `required` alone can carry through CloudFormation.
      const first = keyword === 'properties' && Array.isArray(schema.required) ? schema.required : [];
      return mapSorted(value, (inner, name) => restoreSchema(inner, at(here, name)), first);
    }
    if (keyword === 'const' || keyword === 'default' || keyword === 'example')
      return restoreValue(value, declared, here);
    if ((keyword === 'enum' || keyword === 'examples') && Array.isArray(value)) {
      return value.map((item, index) => restoreValue(item, declared, at(here, index)));
    }
    return restoreValue(value, {}, here);
  });
}

/** A value that `schema` describes, as the one type that both its text and the schema allow. */
function restoreValue(value: unknown, schema: unknown, place: Place): unknown {
  const { type, nullable, items, properties, additionalProperties } = Object(schema);
  if (Array.isArray(value)) return value.map((item, index) => restoreValue(item, items, at(place, index)));
  if (isObject(value)) {
    return mapSorted(value, (inner, key) =>
      restoreValue(inner, properties?.[key] ?? additionalProperties, at(place, key)),
    );
  }
  const reading = typeof value === 'string' ? readingOf(value) : undefined;
  if (reading === undefined) return value;

  const types = [type ?? [], type && String(nullable) === 'true' ? 'null' : []].flat();
  const kinds = reading === null ? ['null'] : typeof reading === 'number' ? ['number', 'integer'] : ['boolean'];
  const [mayBeText, mayBeOther] = [['string'], kinds].map((each) => each.some((kind) => types.includes(kind)));
  if (mayBeText !== mayBeOther) return mayBeText ? value : reading;
  throw new UserError(
    `${place.path} could be the text "${value}" or the ${kinds[0]} ${value}, as CloudFormation turns both into text; give ${place.whole} as JSON text`,
  );
}

/** What else the text may have been, if anything. */
function readingOf(text: string): unknown {
  return NUMBER.test(text) ? Number(text) : CONSTANTS.get(text);
}

function mapSorted(
  map: JsonObject,
  convert: (value: unknown, key: string) => unknown,
  first: string[] = [],
): JsonObject {
  const keys = new Set([...first.filter((key) => Object.hasOwn(map, key)), ...Object.keys(map).sort()]);
  return Object.fromEntries([...keys].map((key) => [key, convert(map[key], key)]));
}

function at({ path, whole }: Place, step: string | number): Place {
  return { path: typeof step === 'number' ? `${path}[${step}]` : `${path}.${step}`, whole };
}

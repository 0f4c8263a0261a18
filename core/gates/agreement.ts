import { isObject, type JsonObject } from '../json';
import type { Choice } from '../providers/replies/answer';
import { choiceAsText, fieldAt, jsonOf } from '../providers/replies/fields';
import { answerSchema, toolSchemas } from '../request/json-schemas';
import type { ChatRequest } from '../request/schema';

/** Bounds the walk through a schema that refers to itself. */
const MAX_DEPTH = 8;

/**
 * The fields on which two answers to a request must match to agree: those named, or else the closed fields of its
 * schema. With none, the answers' trimmed text must match.
 */
export function agreementFields(request: ChatRequest, named: readonly string[] = []): string[] {
  if (named.length > 0) return [...named];
  const [declared, ...others] = answerSchema(request).length > 0 ? answerSchema(request) : toolSchemas(request);
  return declared && others.length === 0 ? closedFields(declared.schema, declared.schema, 0) : [];
}

/** An answer's value for each field, or its text, in a form that is equal where the values are. */
export function judgedValues(choice: Choice, fields: readonly string[]): (string | undefined)[] {
  if (fields.length === 0) return [choiceAsText(choice).trim()];
  const json = jsonOf(choice);
  return fields.map((field) => canonical(fieldAt(json, field)));
}

function canonical(value: unknown): string | undefined {
  const sorted = (_: string, each: unknown) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  return JSON.stringify(typeof value === 'string' ? value.trim() : value, sorted);
}

/** The places in a schema where an answer can hold anything but a closed value. */
export function openFields(node: unknown, root = node as JsonObject, depth = 0, path: string[] = []): string[] {
  if (isClosed(node, root, depth)) return [];
  const schemas = alternatives(node, root).filter(({ type }) => type !== 'null');
  const isRecord = ({ type, properties, additionalProperties: more, patternProperties }: JsonObject): boolean =>
    [type].flat().every((each) => each === 'object' || each === 'null') &&
    isObject(properties) &&
    !more &&
    !patternProperties;
  if (depth >= MAX_DEPTH || schemas.length === 0 || !schemas.every(isRecord)) return [path.join('.') || 'its root'];
  const properties = schemas.flatMap((schema) => Object.entries(schema.properties as JsonObject));
  return [...new Set(properties.flatMap(([name, schema]) => openFields(schema, root, depth + 1, [...path, name])))];
}

function closedFields(node: unknown, root: JsonObject, depth: number): string[] {
  const properties = alternatives(node, root).flatMap((schema) => Object.entries(schema.properties ?? {}));
  const fields = (depth < MAX_DEPTH ? properties : []).flatMap(([name, schema]) =>
    isClosed(schema, root, depth) ? name : closedFields(schema, root, depth + 1).map((field) => `${name}.${field}`),
  );
  return [...new Set(fields)];
}

/** Whether its values come from a fixed set or are whole numbers, so that two right answers cannot word it differently. */
function isClosed(node: unknown, root: JsonObject, depth: number): boolean {
  const schemas = alternatives(node, root);
  return (
    depth < MAX_DEPTH &&
    schemas.length > 0 &&
    schemas.every((schema) => {
      if ('enum' in schema || 'const' in schema) return true;
      const isClosedType = (type: unknown): boolean =>
        type === 'array'
          ? openFields(schema.items, root, depth + 1).length === 0
          : ['boolean', 'integer', 'null'].includes(type as string);
      return [schema.type].flat().every(isClosedType);
    })
  );
}

/** The plain schemas that a node stands for, through local references and unions. */
function alternatives(node: unknown, root: JsonObject, depth = 0): JsonObject[] {
  if (!isObject(node) || depth > MAX_DEPTH) return [];
  const { $ref, anyOf, oneOf, allOf } = node;
  const target = typeof $ref === 'string' && [fieldAt(root, $ref.slice(1).replaceAll('/', '.')) ?? root];
  const branches = target || anyOf || oneOf || allOf;
  return Array.isArray(branches) ? branches.flatMap((branch) => alternatives(branch, root, depth + 1)) : [node];
}

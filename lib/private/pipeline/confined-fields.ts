import { isObject, type JsonObject } from '../../../core/json';
import { stepsOf } from '../../../core/providers/replies/fields';
import { answerSchema, toolSchemas } from '../../../core/request/json-schemas';
import type { ChatRequest } from '../../../core/request/schema';

/** Whether the request's schemas leave a field no way to hold a quote, a backslash or a line break. */
export function isConfinedField(request: ChatRequest, path: string): boolean {
  const schemas = schemasOfAnswer(request);
  return schemas.length > 0 && schemas.every((schema) => isConfined(schemaAt(schema, path)));
}

/** A field is read from the content, or else from the first tool call. Empty where one of those has no schema. */
function schemasOfAnswer(request: ChatRequest): JsonObject[] {
  const { tools = [], tool_choice: choice } = request;
  if (!Array.isArray(tools)) return [];
  const ofContent = answerSchema(request);
  const ofTools = toolSchemas(request);
  const mustCallTool = choice === 'required' || (isObject(choice) && choice.type === 'function');
  const isCovered = ofTools.length === tools.length && (ofContent.length > 0 || mustCallTool);
  return isCovered ? [...ofContent, ...ofTools].map(({ schema }) => schema) : [];
}

function schemaAt(root: JsonObject, path: string): unknown {
  // Pydantic and zod put an enum behind a reference.
  const resolved = (schema: unknown): unknown =>
    isObject(schema) && typeof schema.$ref === 'string' ? schema.$ref.split('/').slice(1).reduce(member, root) : schema;
  const inner = (schema: unknown, step: string): unknown =>
    resolved(member(member(schema, 'properties'), step) ?? (/^\d+$/.test(step) ? member(schema, 'items') : undefined));
  return inner(root, path) ?? stepsOf(path).reduce(inner, root);
}

function member(value: unknown, name: string): unknown {
  return isObject(value) ? value[name] : undefined;
}

function isConfined(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values)) return values.every((value) => !isObject(value) && !/["\\\p{Cc}]/u.test(String(value)));
  if (Array.isArray(schema.anyOf)) return schema.anyOf.every(isConfined);
  return [schema.type].flat().every((type) => /^(number|integer|boolean|null)$/.test(String(type)));
}

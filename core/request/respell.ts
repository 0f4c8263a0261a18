import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, mapValues, parseJson } from '../json';
import type { Finding, Path } from './findings';
import { type Outline, outlineOf } from './outline';
import { requestSchema } from './schema';
import { fold, namesOf, nearest, pascalCase } from './spelling';

const REQUEST = outlineOf(requestSchema);
const DECIMAL = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;
const BOOLEANS = new Map([
  ['true', true],
  ['false', false],
]);
const REPLACED = new Map([
  ['functions', 'tools'],
  ['functioncall', 'tool_choice'],
]);

/**
 * Brings properties into the wire's spelling and types, and leaves out what is unset.
 * Unknown and clashing keys are added to `findings`; all else that is wrong is left for the schema.
 */
export function respell(properties: JsonObject, findings: Finding[], outline: Outline = REQUEST): JsonObject {
  return respellFields(properties, outline, [], findings);
}

/** Whether a top-level key is one of OpenAI's, in any spelling. */
export function isPropertyName(key: string): boolean {
  return REQUEST.fields.has(fold(key)) || REPLACED.has(fold(key));
}

function respellValue(typed: unknown, outline: Outline, path: Path, findings: Finding[]): unknown {
  const value = typeof typed === 'string' ? readText(typed, outline) : typed;
  const { items, values, fields, scalars } = outline;
  if (Array.isArray(value)) {
    return items ? value.map((item, index) => respellValue(item, items, [...path, index], findings)) : value;
  }
  if (isObject(value)) {
    if (values) return mapValues(value, (entry, key) => respellValue(entry, values, [...path, key], findings));
    if (fields.size > 0) return respellFields(value, outline, path, findings);
    // SAP's `Tool` is often written as one tool rather than a list of one.
    if (items && !isUnset(value)) return [respellValue(value, items, [...path, 0], findings)];
  }
  // YAML reads `content: 42` and `user: 1001` as numbers.
  return typeof value === 'number' && scalars.has('string') ? String(value) : value;
}

/** Key/value config and CloudFormation parameters hold only text, so text may stand for any type. */
function readText(text: string, { scalars, words, fields, items, values }: Outline): unknown {
  if (scalars.has('string')) return text;
  if (scalars.has('number')) return DECIMAL.test(text) ? Number(text) : text;
  const folded = fold(text);
  if (scalars.has('boolean')) return BOOLEANS.get(folded) ?? text;
  if (words.has(folded)) return words.get(folded);
  if (fields.get('type')?.outline.words.has(folded)) return { type: text };
  const parsed = fields.size > 0 || items || values ? parseJson(text) : undefined;
  return typeof parsed === 'object' ? parsed : text;
}

function respellFields(typed: JsonObject, { fields }: Outline, path: Path, findings: Finding[]): JsonObject {
  const result: JsonObject = {};
  for (const key of Object.keys(typed)) {
    const field = fields.get(key) ?? fields.get(fold(key));
    if (!field) {
      if (!isUnset(typed[key])) findings.push({ path: [...path, key], message: unknownKey(key, fields, path) });
      continue;
    }
    const fieldPath = [...path, field.name];
    const value = respellValue(typed[key], field.outline, fieldPath, findings);
    if (isUnset(value)) continue;
    if (result[field.name] !== undefined && !isDeepStrictEqual(result[field.name], value)) {
      findings.push({ path: fieldPath, message: `is given again as ${key}, with another value; keep one of them` });
    }
    result[field.name] ??= value;
  }
  // `{ function: … }` can only be of type `function`, and so on for parts and formats.
  const types = fields.get('type')?.outline.words;
  const implied = types && result.type === undefined && Object.keys(result).find((key) => types.has(fold(key)));
  return implied ? { type: implied, ...result } : result;
}

export function isUnset(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

function unknownKey(key: string, fields: Outline['fields'], path: Path): string {
  const known = [...new Set([...fields.values()].map((field) => field.name))];
  const atTop = path.length === 0;
  const inUsersStyle = (name: string): string => (/^[A-Z]/.test(key) ? pascalCase(name) : name);
  const meant = (atTop && REPLACED.get(fold(key))) || nearest(key, known.flatMap(namesOf));
  const guess = meant ? `did you mean ${inUsersStyle(meant)}?` : undefined;
  if (!atTop) return `is not known here; ${guess ?? `use ${known.map(inUsersStyle).join(', ')}`}`;
  return `is not a known property; ${guess ?? 'check its name.'} A server's own parameters go in ${inUsersStyle('extra_body')}`;
}

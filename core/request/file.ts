import { readFileSync } from 'node:fs';
import type * as yaml from 'yaml';
import { messageOf, UserError } from '../errors';
import { isObject, type JsonObject, mapValues } from '../json';
import { fold } from './spelling';

/** Below these keys nothing says what type a value has, so a number stays one. */
const UNTYPED = ['schema', 'parameters', 'extrabody'];

/** Reads properties from a YAML or JSON file; JSON is a subset of YAML. */
export function readPropertiesFile(path: string): JsonObject {
  let content: unknown;
  try {
    content = parseYaml(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw new UserError(`${path} cannot be read as plain JSON or YAML in UTF-8: ${messageOf(error)}`, { cause: error });
  }
  if (!isObject(content))
    throw new UserError(`${path} holds no map of properties; write keys such as Model and Messages`);
  const { $schema: _, ...properties } = content;
  return properties;
}

/** The same properties, with each schema and `ExtraBody` as JSON text. */
export function withSchemasAsText(properties: JsonObject): JsonObject {
  const convert = (value: unknown, key = ''): unknown => {
    if (Array.isArray(value)) return value.map((item) => convert(item));
    if (!isObject(value)) return value;
    return UNTYPED.includes(fold(key)) ? JSON.stringify(value) : mapValues(value, convert);
  };
  return mapValues(properties, convert);
}

function parseYaml(text: string): unknown {
  // Loaded on first use, as most apps keep their properties in code.
  const { parseDocument, visit, isPair }: typeof yaml = require('yaml');
  const document = parseDocument(text, { merge: true });
  // A tag such as !include is only a warning to the parser, which then keeps the file's name as the value.
  const [error] = [...document.errors, ...document.warnings];
  if (error) throw error;
  visit(document, {
    // `007` and `1.10` may be text. As text they stay as typed, and still do where a number is wanted.
    Scalar(_, node, parents) {
      const isUntyped = parents.some((parent) => isPair(parent) && UNTYPED.includes(fold(String(parent.key))));
      if (typeof node.value === 'number' && String(node.value) !== node.source && !isUntyped) node.value = node.source;
    },
  });
  return document.toJS();
}

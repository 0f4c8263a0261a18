import { readFileSync } from 'node:fs';
import type * as yaml from 'yaml';
import { messageOf, UserError } from '../errors';
import { isObject, type JsonObject, mapValues } from '../json';
import { fold } from './spelling';

/** Below these keys nothing says what type a value has, so a number stays one. */
const UNTYPED = ['schema', 'parameters', 'extrabody'];

const QUOTE_IT = 'Put quotes around it, as in content: "Ticket #{{ id }}: {{ text }}".';
const MARKUP = /\{[{%]/;
const OPEN_QUOTE = /[:-]\s+("[^"]*|'[^']*)$/;
/** What follows unquoted text: a comment with a placeholder on the same line, or `#{{` on the next. */
const COMMENT_WITH_MARKUP = /[ \t]*(#.*|\r?\n\s*#)\{[{%]/y;

/** Reads properties from a YAML or JSON file; JSON is a subset of YAML. */
export function readPropertiesFile(path: string): JsonObject {
  let content: unknown;
  try {
    content = parseYaml(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    if (error instanceof UserError) throw new UserError(`${path}, ${error.message}`);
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
  const { parseDocument, visit, isPair, isMap }: typeof yaml = require('yaml');
  const document = parseDocument(text, { merge: true });
  // A tag such as !include is only a warning to the parser, which then keeps the file's name as the value.
  const [error] = [...document.errors, ...document.warnings];
  const lineAt = (offset: number): number => text.slice(0, offset).split('\n').length;
  const unquoted = (offset: number, reading: string): UserError =>
    new UserError(`line ${lineAt(offset)}: YAML reads ${reading}. ${QUOTE_IT}`);
  if (error) {
    const line = text.split('\n')[lineAt(error.pos[0]) - 1] ?? '';
    const isUnquoted = MARKUP.test(line) && !OPEN_QUOTE.test(line.slice(0, line.search(MARKUP)));
    throw isUnquoted ? unquoted(error.pos[0], 'the braces or colons of this template as its own syntax') : error;
  }
  visit(document, {
    Map(_, { flow, items, range }) {
      if (flow && isMap(items[0]?.key)) throw unquoted(range?.[0] ?? 0, 'text that starts with {{ as a map');
    },
    Scalar(_, node, parents) {
      const end = node.range?.[1] ?? 0;
      COMMENT_WITH_MARKUP.lastIndex = end;
      const mayBeText = node.type === 'PLAIN' && (typeof node.value === 'string' || node.source === '');
      if (mayBeText && COMMENT_WITH_MARKUP.test(text))
        throw unquoted(end, 'the text from # on as a comment, and its placeholder is lost');
      // `007` and `1.10` may be text. As text they stay as typed, and still do where a number is wanted.
      const isUntyped = parents.some((parent) => isPair(parent) && UNTYPED.includes(fold(String(parent.key))));
      if (typeof node.value === 'number' && String(node.value) !== node.source && !isUntyped) node.value = node.source;
    },
  });
  return document.toJS();
}

import type * as z from 'zod';
import { isObject, parseJson, shorten } from '../json';
import type { Finding, Path } from './findings';
import { fold, namesOf, pascalCase } from './spelling';

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map, or a map as JSON text',
};

/** What to use instead, for the issues whose schema does not say. */
export function expectation(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type') return TYPE_NAMES[issue.expected];
  if (issue.code === 'invalid_value') return `one of ${issue.values.join(', ')}`;
  if (issue.code === 'invalid_union' && Array.isArray(issue.options)) return `one of ${issue.options.join(', ')}`;
  return undefined;
}

export function findingsOf(issues: readonly z.core.$ZodIssue[], request: unknown, base: Path = []): Finding[] {
  return issues.flatMap((issue) => {
    const path = [...base, ...issue.path];
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: 'does not go with this role or type; remove it',
      }));
    }
    // Of a union's branches, the one that got past the value's type is the one that the user meant.
    const meant = issue.code === 'invalid_union' && issue.errors.find((branch) => branch[0]?.path.length);
    if (meant) return findingsOf(meant, request, path);
    return [{ path, message: `is ${show(valueAt(request, path))}; use ${issue.message}` }];
  });
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (value as Record<PropertyKey, unknown> | undefined)?.[step], root);
}

function show(value: unknown): string {
  if (value === undefined) return 'missing or empty';
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (isObject(value)) return 'a map';
  return typeof value === 'string' ? JSON.stringify(shorten(value, 40)) : String(value);
}

/** A wire path as the user spelled it in `typed`, such as `Messages[0].Role`. */
export function spelledPath(typed: unknown, path: Path): string {
  let text = '';
  let value = typed;
  for (const step of path) {
    if (typeof value === 'string') value = parseJson(value);
    if (typeof step === 'number') {
      text += Array.isArray(value) ? `[${step}]` : '';
      value = Array.isArray(value) ? value[step] : value;
    } else {
      const key = spelledKey(isObject(value) ? Object.keys(value) : [], String(step));
      text += text ? `.${key}` : key;
      value = valueAt(value, [key]);
    }
  }
  return text;
}

function spelledKey(keys: string[], wireName: string): string {
  const spellings = namesOf(wireName).map(fold);
  const typed = keys.find((key) => spellings.includes(fold(key)));
  return typed ?? (keys.some((key) => /^[A-Z]/.test(key)) ? pascalCase(wireName) : wireName);
}

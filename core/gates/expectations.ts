import { isDeepStrictEqual } from 'node:util';
import { shorten } from '../json';
import { parseAnswerJson } from '../json-digits';
import type { Choice } from '../providers/replies/answer';
import { asText, fieldAt, jsonOf } from '../providers/replies/fields';
import { compilePattern, type Pattern, PatternTimeoutError } from '../request/pattern';

export type ExpectationSpec =
  | { readonly kind: 'oneOf'; readonly field: string; readonly values: unknown[] }
  | { readonly kind: 'between'; readonly field: string; readonly min?: number | string; readonly max?: number | string }
  | { readonly kind: 'equals' | 'contains' | 'lacks' | 'matches'; readonly text: string; readonly ignoreCase?: boolean }
  | { readonly kind: 'calledTool'; readonly tool: string };

const MAX_SHOWN = 200;

/** Completes "expected …". */
export function describeExpectation(expectation: ExpectationSpec): string {
  switch (expectation.kind) {
    case 'oneOf': {
      const { field, values } = expectation;
      return `${field} to be ${values.length === 1 ? '' : 'one of '}${values.map(show).join(', ')}`;
    }
    case 'between': {
      const { field, min, max } = expectation;
      const bounds = [min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`];
      return `${field} to be ${bounds.filter(Boolean).join(' and ')}`;
    }
    case 'calledTool':
      return `a call to ${expectation.tool}`;
    default:
      return `the text to ${{ equals: 'be', contains: 'contain', lacks: 'lack', matches: 'match' }[expectation.kind]} ${show(expectation.text)}`;
  }
}

/** What was expected and what came, or undefined if the expectation holds for every choice. */
export function unmet(expectation: ExpectationSpec, choices: readonly Choice[]): string | undefined {
  try {
    return firstUnmet(expectation, choices);
  } catch (error) {
    if (!(error instanceof PatternTimeoutError)) throw error;
    return `expected ${describeExpectation(expectation)}, but ${error.message}`;
  }
}

function firstUnmet(expectation: ExpectationSpec, choices: readonly Choice[]): string | undefined {
  for (const choice of choices) {
    const subjects = subjectsOf(expectation, choice);
    const bad = subjects.findIndex((actual) => !holds(expectation, actual));
    if (subjects.length > 0 && bad < 0) continue;
    const missing = jsonOf(choice) === undefined ? 'text that is not JSON' : 'no such field';
    return `expected ${describeExpectation(expectation)}, got ${bad < 0 ? missing : show(subjects[bad])}`;
  }
  return undefined;
}

export function patternOf({ text, ignoreCase }: { text: string; ignoreCase?: boolean }): Pattern {
  return compilePattern(text, ignoreCase ? 'i' : '');
}

/** Everything in a choice that the expectation speaks of: its content and each of its tool calls. */
export function subjectsOf(expectation: ExpectationSpec, { content, toolCalls }: Choice): unknown[] {
  if (expectation.kind === 'calledTool') return [toolCalls.map(({ name }) => name)];
  const calls = toolCalls.map((call) => call.arguments);
  if (!('field' in expectation)) {
    const text = [content, ...calls.map(asText)].filter(Boolean).join('\n');
    return [expectation.kind === 'equals' ? text.trim() : text];
  }
  return [parseAnswerJson(content), ...calls]
    .map((json) => fieldAt(json, expectation.field))
    .filter((value) => value !== undefined);
}

function holds(expectation: ExpectationSpec, actual: unknown): boolean {
  switch (expectation.kind) {
    case 'oneOf':
      return expectation.values.some((expected) => equals(expected, actual));
    case 'between': {
      const { min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = expectation;
      return typeof actual === 'number' && actual >= numberIn(min) && actual <= numberIn(max);
    }
    case 'calledTool':
      return (actual as string[]).includes(expectation.tool);
    case 'matches':
      return patternOf(expectation).test(actual as string);
    default: {
      const cased = (text: string): string => (expectation.ignoreCase ? text.toLowerCase() : text);
      if (expectation.kind === 'equals')
        return actual !== '' && cased(actual as string) === cased(expectation.text.trim());
      // An empty cell or parameter names no text, so it opens no gate and forbids nothing.
      const isFound = expectation.text !== '' && cased(actual as string).includes(cased(expectation.text));
      return isFound === (expectation.kind === 'contains');
    }
  }
}

/** An expected value from a CSV column or a parameter is text, whatever the field's type. */
function equals(expected: unknown, actual: unknown): boolean {
  if (typeof expected !== 'string' || typeof actual === 'string') return isDeepStrictEqual(expected, actual);
  if (typeof actual === 'number') return numberIn(expected) === actual;
  return JSON.stringify(actual) === (typeof actual === 'boolean' ? expected.trim().toLowerCase() : expected);
}

function numberIn(value: number | string): number {
  return String(value).trim() === '' ? Number.NaN : Number(value);
}

function show(value: unknown): string {
  return shorten(JSON.stringify(value), MAX_SHOWN);
}

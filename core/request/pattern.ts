import { type Context, createContext, Script } from 'node:vm';

export interface Pattern {
  /** Throws a PatternTimeoutError where the pattern needs backtracking, and that takes too long. */
  test(text: string): boolean;
  toString(): string;
}

export class PatternTimeoutError extends Error {}

const TIMEOUT_MS = 250;
const MAX_CACHED = 1000;
const INLINE_FLAGS = /^\(\?([ims]+)\)/;

const patterns = new Map<string, Pattern>();
let sandbox: { context: Context; script: Script } | undefined;

/** A JavaScript regular expression that matches in bounded time. It may start with flags, as in `(?i)yes`. */
export function compilePattern(source: string, flags = ''): Pattern {
  const key = `${flags}/${source}`;
  let pattern = patterns.get(key);
  if (!pattern) {
    const allFlags = new Set(flags + (INLINE_FLAGS.exec(source)?.[1] ?? ''));
    pattern = bounded(new RegExp(source.replace(INLINE_FLAGS, ''), [...allFlags].join('')));
    if (patterns.size >= MAX_CACHED) patterns.clear();
    patterns.set(key, pattern);
  }
  return pattern;
}

function bounded(regExp: RegExp): Pattern {
  let matcher: Pick<Pattern, 'test'> | undefined;
  return {
    test(text) {
      matcher ??= linear(regExp) ?? { test: (subject) => testWithTimeout(regExp, subject) };
      return matcher.test(text);
    },
    toString: () => regExp.toString(),
  };
}

/** Undefined for what RE2 cannot express, such as lookahead and backreferences. */
function linear(regExp: RegExp): Pick<Pattern, 'test'> | undefined {
  // Loaded on first use, as most requests have no pattern.
  const { RE2JS }: typeof import('re2js') = require('re2js');
  try {
    return RE2JS.compile(RE2JS.translateRegExp(regExp));
  } catch {
    return undefined;
  }
}

/** Only `vm` can interrupt a match that is under way. */
function testWithTimeout(regExp: RegExp, text: string): boolean {
  sandbox ??= { context: createContext(), script: new Script('regExp.test(text)') };
  try {
    return sandbox.script.runInContext(Object.assign(sandbox.context, { regExp, text }), { timeout: TIMEOUT_MS });
  } catch (cause) {
    const message = `the pattern ${regExp} took over ${TIMEOUT_MS} ms; write it without lookaround or backreferences`;
    throw new PatternTimeoutError(message, { cause });
  }
}

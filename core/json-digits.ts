import { isTooDeep } from './json-depth';

/** May also match inside a string, which only costs a closer look. */
const FRACTION_OR_LONG_NUMBER = /[:,[]\s*(-0|-?\d+[.eE][\d.eE+-]+|-?\d{16,})\s*(?=[,\]}])/g;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const OPENING_FENCE = /^\s*(`{3,}|~{3,})(json[5c]?)?/i;

/** Like `JSON.parse`, but a number that would print differently, such as `1.10` or a 64-bit id, becomes its text. */
export function parseKeepingDigits<T>(json: string, staysNumber = printsTheSame): T {
  const parsed = JSON.parse(json);
  const candidates = json.match(FRACTION_OR_LONG_NUMBER) ?? [];
  if (candidates.every((candidate) => staysNumber(candidate.slice(1).trim()))) return parsed;

  let inString = false;
  const quoted = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || staysNumber(token) ? token : `"${token}"`;
  });
  return JSON.parse(quoted);
}

/**
 * A model's JSON, bare or in a code fence. An integer too long for a number keeps its digits as text.
 * Undefined if it is not JSON, or is nested too deep.
 */
export function parseAnswerJson(text: string): unknown {
  try {
    const value = parseKeepingDigits(withoutFence(text), fitsANumber);
    return isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** What is inside a Markdown code fence, if the whole text is one. A fence among prose may be a mere quote. */
export function withoutFence(text: string): string {
  const [opening, fence] = OPENING_FENCE.exec(text) ?? [];
  if (!opening || !fence) return text;
  const rest = text.slice(opening.length).trimEnd();
  return rest.endsWith(fence) ? rest.slice(0, -fence.length).trim() : text;
}

function fitsANumber(digits: string): boolean {
  return /[.eE]/.test(digits) || Number.isSafeInteger(Number(digits));
}

function printsTheSame(digits: string): boolean {
  return String(Number(digits)) === digits;
}

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The objects in what should be a list of them. */
export function objectsIn<Item = JsonObject>(list: unknown): Item[] {
  return Array.isArray(list) ? (list.filter(isObject) as Item[]) : [];
}

/** Undefined where the text is not JSON. The parser's own error is dropped, as it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Writes every character outside printable ASCII as a JSON `\uXXXX` escape. */
export function escapeNonAscii(text: string): string {
  return text.replace(/[^\n\r\t -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function asciiJson(value: unknown): string {
  return escapeNonAscii(JSON.stringify(value));
}

export function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  map: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}...` : text;
}

const MOST_NAMES_LISTED = 40;
const LONGEST_NAME_SHOWN = 60;

export function listNames(names: string[]): string {
  const shown = names.slice(0, MOST_NAMES_LISTED).map((name) => JSON.stringify(shorten(name, LONGEST_NAME_SHOWN)));
  const more = names.length - shown.length;
  return shown.join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** With separators, whatever the machine's locale. */
export function inFull(count: number): string {
  return count.toLocaleString('en-US');
}

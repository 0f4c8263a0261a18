/** `JSON.stringify` and validators recurse, so JSON nested some thousands of levels deep overflows the stack. */
export const MAX_JSON_DEPTH = 256;

/** Whether a parsed value nests lists and objects more than `MAX_JSON_DEPTH` levels deep. */
export function isTooDeep(value: unknown, levelsLeft = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levelsLeft === 0) return true;
  for (const inner of Array.isArray(value) ? value : Object.values(value)) {
    if (isTooDeep(inner, levelsLeft - 1)) return true;
  }
  return false;
}

/** Makes a value safe to serialize. One that was too deep is cut at twice the limit, so it is still too deep. */
export function limitDepth<Value>(value: Value): Value {
  return isTooDeep(value) ? (cutBelow(value, 2 * MAX_JSON_DEPTH) as Value) : value;
}

function cutBelow(value: unknown, levels: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (levels === 0) return null;
  if (Array.isArray(value)) return value.map((inner) => cutBelow(inner, levels - 1));
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, cutBelow(inner, levels - 1)]));
}

import { isObject } from '../json';

// A slot stands for a value that is known only at deploy time. It is written `${1}`, or `${1:number}` where
// CloudFormation's text must become a number again. As in Fn::Sub, `${!` is a literal `${`.

export const SLOT = /\$\{(\d+)(:number)?\}/;
const WHOLE_SLOT = new RegExp(`^${SLOT.source}$`);
const SLOT_OR_ESCAPE = new RegExp(`${SLOT.source}|\\$\\{!`, 'g');

export function slotMarker(id: string, isNumber = false): string {
  return `\${${id}${isNumber ? ':number' : ''}}`;
}

/** Keeps a user's text from being read as a slot. */
export function escapeSlots(text: string): string {
  return text.replace(/\$\{(?=[\d!])/g, '${!');
}

export function slotsIn(value: unknown): string[] {
  return [...(JSON.stringify(value) ?? '').matchAll(new RegExp(SLOT, 'g'))].map((match) => match[1] as string);
}

/** Puts values into parsed JSON, so that no value can change the structure around it. */
export function fillSlots<Value>(slotted: Value, values: Readonly<Record<string, unknown>>): Value {
  const fillText = (text: string): string =>
    text.replace(SLOT_OR_ESCAPE, (_, id?: string) => (id === undefined ? '${' : String(values[id] ?? '')));
  const fill = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(fill).filter((item) => item !== undefined);
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [fillText(key), fill(inner)]));
    if (typeof value !== 'string') return value;
    const [, id, isNumber] = WHOLE_SLOT.exec(value) ?? [];
    if (id === undefined) return fillText(value);
    return isNumber ? asNumber(values[id]) : values[id];
  };
  return fill(slotted) as Value;
}

/** What is no number stays as it is, for the schema to refuse by name. */
function asNumber(value: unknown): unknown {
  return typeof value === 'string' && value.trim() !== '' && Number.isFinite(Number(value)) ? Number(value) : value;
}

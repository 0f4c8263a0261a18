import { isObject } from '../json';
import type { FieldCounts } from '../storage/records/summary';
import { countIn, entriesOf, newCounter } from './counter';

const MAX_FIELDS = 40;
const MAX_DEPTH = 4;
const MAX_TEXT = 200;
const MAX_TEXTS = 1000;
const MAX_NUMBERS = 2000;
/** Beyond this, a number is an id rather than a measure. */
const MAX_MEASURE = 1e15;

/** Visits the plain values in a structured answer, by paths such as `risks[].level`. */
export function visitFields(
  json: unknown,
  visit: (name: string, value: string | number) => void,
  name = '',
  depth = 0,
): void {
  if (depth > MAX_DEPTH || name.length > MAX_TEXT) return;
  if (Array.isArray(json)) {
    for (const item of json) visitFields(item, visit, `${name}[]`, depth + 1);
  } else if (isObject(json)) {
    for (const key of Object.keys(json)) visitFields(json[key], visit, name ? `${name}.${key}` : key, depth + 1);
  } else if (name) visit(name, typeof json === 'number' && Math.abs(json) < MAX_MEASURE ? json : String(json));
}

export function countFields(fields: FieldCounts[], json: unknown): void {
  visitFields(json, (name, value) => {
    let field = fields.find((known) => known.name === name);
    if (!field) {
      if (fields.length >= MAX_FIELDS) return;
      field = { name, count: 0, texts: newCounter(), numbers: newCounter() };
      fields.push(field);
    }
    field.count++;
    if (typeof value === 'number') countNumber(field, value);
    else if (value.length > MAX_TEXT) field.texts.others++;
    else countIn(field.texts, value, MAX_TEXTS);
  });
}

/** Too many numbers are counted by steps of a power of ten, of which any histogram's bins are whole multiples. */
function countNumber(field: FieldCounts, value: number): void {
  field.min = Math.min(field.min ?? value, value);
  field.max = Math.max(field.max ?? value, value);
  countIn(field.numbers, field.step ? floorTo(value, field.step) : value, Number.POSITIVE_INFINITY);
  if (field.numbers.size <= MAX_NUMBERS) return;
  const finer = entriesOf(field.numbers);
  field.step = Math.max(1e-300, 10 ** Math.floor(Math.log10((field.max - field.min) / 100)));
  field.numbers = newCounter();
  for (const [number, count] of finer)
    countIn(field.numbers, floorTo(Number(number), field.step), Number.POSITIVE_INFINITY, count);
}

/** The margin keeps 0.3 in the step of 0.3, though 0.3 / 0.1 is just under 3. */
export function floorTo(value: number, step: number): number {
  return Number((Math.floor(value / step + 1e-9) * step).toPrecision(15));
}

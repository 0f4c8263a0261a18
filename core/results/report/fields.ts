import { isObject, shorten } from '../../json';
import type { FieldSpread } from './data';

const MAX_FIELDS = 12;
const MAX_DEPTH = 4;
const MAX_VALUES_PER_ROW = 100;
const MAX_TEXT = 80;
/** Numbers with no more values than this, such as a rating, are counted one by one. */
const MAX_COMMONEST = 6;
const BINS = 12;

export interface FieldValue {
  readonly name: string;
  readonly value: string | number;
}

/** The plain values in a structured answer, by paths such as `risks[].level`. */
export function fieldValues(json: unknown): FieldValue[] {
  const found: FieldValue[] = [];
  const visit = (value: unknown, name: string, depth: number): void => {
    if (depth > MAX_DEPTH || found.length >= MAX_VALUES_PER_ROW) return;
    if (Array.isArray(value)) {
      for (const item of value) visit(item, `${name}[]`, depth + 1);
    } else if (isObject(value)) {
      for (const key of Object.keys(value)) visit(value[key], name ? `${name}.${key}` : key, depth + 1);
    } else if (name) {
      const shown = Number.isFinite(value) ? Number(value) : shorten(String(value), MAX_TEXT);
      found.push({ name: shorten(name, MAX_TEXT), value: shown });
    }
  };
  visit(json, '', 0);
  return found;
}

/** How each field's values are spread. Free text, in which hardly a value comes twice, has no spread to show. */
export function fieldSpreads(rows: FieldValue[][]): FieldSpread[] {
  const byName = new Map<string, FieldValue['value'][]>();
  for (const { name, value } of rows.flat()) {
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)?.push(value);
  }
  return [...byName]
    .map(([name, values]) => spreadOf(name, values))
    .filter((spread) => 'bins' in spread || spread.distinct < spread.count * 0.8)
    .slice(0, MAX_FIELDS);
}

function spreadOf(name: string, values: FieldValue['value'][]): FieldSpread {
  const counts = new Map<FieldValue['value'], number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const isMeasure =
    counts.size > MAX_COMMONEST && values.every((value) => value === 'null' || typeof value === 'number');
  if (isMeasure)
    return histogramOf(
      name,
      values.filter((value) => typeof value === 'number'),
    );
  const commonest = [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_COMMONEST)
    .map(([value, count]) => ({ value: String(value), count }));
  return { name, count: values.length, distinct: counts.size, commonest };
}

function histogramOf(name: string, numbers: number[]): FieldSpread {
  const sorted = Float64Array.from(numbers).sort();
  const [min = 0, median = 0, max = 0] = [sorted[0], sorted[sorted.length >> 1], sorted.at(-1)];
  // Whole numbers get whole steps, or some bins would hold more of them than others.
  const width = numbers.every(Number.isInteger) ? Math.ceil((max - min + 1) / BINS) : (max - min) / BINS;
  const length = Math.min(BINS, Math.floor((max - min) / width) + 1);
  const bins = Array.from({ length }, (_, index) => ({ value: min + index * width, count: 0 }));
  for (const number of numbers) {
    const bin = bins.findLast(({ value }) => value <= number);
    if (bin) bin.count++;
  }
  return { name, count: numbers.length, bins, min, median, max };
}

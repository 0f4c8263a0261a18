import type { FieldCounts } from '../../storage/records/summary';
import { entriesOf } from '../counter';
import { floorTo } from '../field-counts';
import type { FieldSpread, Measure } from './data';

const MAX_FIELDS = 12;
/** Numbers with no more values than this, such as a rating, are counted one by one. */
const MAX_BINS = 12;
const MAX_SENTENCES = 12;
const SENTENCE = /\S+(\s+\S+){3}/;

export function fieldSpreads(fields: FieldCounts[]): FieldSpread[] {
  return fields
    .filter((field) => !isFreeText(field))
    .slice(0, MAX_FIELDS)
    .map(spreadOf);
}

/** Hardly a value comes twice, or there are many and they are sentences. */
function isFreeText({ texts, numbers, count }: FieldCounts): boolean {
  if (numbers.size > MAX_BINS) return false;
  const sentences = entriesOf(texts).filter(([value]) => SENTENCE.test(value)).length;
  const hasManySentences = sentences > MAX_SENTENCES && sentences > texts.size / 2;
  return hasManySentences || texts.others > count / 2 || texts.size + numbers.size >= count * 0.8;
}

function spreadOf(field: FieldCounts): FieldSpread {
  const { name, count, texts } = field;
  const numbers = entriesOf(field.numbers)
    .map(([value, times]) => ({ value: Number(value), count: times }))
    .sort((a, b) => a.value - b.value);
  const isMeasure = numbers.length > MAX_BINS || field.step !== undefined;
  const values = [...(isMeasure ? [] : numbers), ...entriesOf(texts).map(([value, count]) => ({ value, count }))];
  return { name, count, values, others: texts.others, measure: isMeasure ? measureOf(field, numbers) : undefined };
}

function measureOf({ min = 0, max = 0, step }: FieldCounts, numbers: { value: number; count: number }[]): Measure {
  const least = (max - min) / MAX_BINS;
  const power = 10 ** Math.floor(Math.log10(least));
  const width = ([1, 2, 5].find((times) => times * power >= least) ?? 10) * power;
  const first = floorTo(min, width);
  const placeOf = (value: number): number => Math.round((floorTo(value, width) - first) / width);
  const edge = (place: number): number => floorTo(first + (place + 0.5) * width, width);
  const bins = Array.from({ length: placeOf(max) + 1 }, (_, place) => ({
    value: edge(place),
    below: edge(place + 1),
    count: 0,
  }));
  const half = numbers.reduce((sum, { count }) => sum + count, 0) / 2;
  let [seen, median] = [0, min];
  for (const { value, count } of numbers) {
    const bin = bins[placeOf(value)];
    if (bin) bin.count += count;
    if (seen <= half) median = value;
    seen += count;
  }
  return { bins, min, max, median, isMedianRounded: step !== undefined };
}

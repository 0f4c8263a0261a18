import type { Counter } from '../storage/records/summary';

/** Leads each key, so that a value such as `__proto__` is one like any other. */
const MARK = '=';

export function newCounter(): Counter {
  return { counts: {}, size: 0, others: 0 };
}

/** Returns whether the value has a count of its own. Only the first `limit` values get one, so each is exact. */
export function countIn(counter: Counter, value: string | number, limit: number, times = 1): boolean {
  const key = MARK + value;
  const count = counter.counts[key];
  if (count === undefined && counter.size >= limit) {
    counter.others += times;
    return false;
  }
  if (count === undefined) counter.size++;
  counter.counts[key] = (count ?? 0) + times;
  return true;
}

/** The commonest first. */
export function entriesOf({ counts }: Counter): [value: string, count: number][] {
  return Object.entries(counts)
    .map(([key, count]): [string, number] => [key.slice(MARK.length), count])
    .sort(([, a], [, b]) => b - a);
}

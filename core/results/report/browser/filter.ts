// The table's filter lives in the address, so that it can be linked to and Back undoes it.

import { useEffect, useState } from 'preact/hooks';
import type { Report, ReportRow } from '../data';
import { precise } from './format';

/** `error`, `missed`, `score` and `field` are places in the report's lists. */
export type Filter = Partial<
  Record<
    'q' | 'status' | 'error' | 'missed' | 'score' | 'expected' | 'got' | 'field' | 'value' | 'from' | 'below',
    string
  >
>;

export function addressOf(filter: Partial<Record<keyof Filter, string | number>>): string {
  const given = Object.entries(filter).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  // An empty fragment would scroll to the top.
  return `#${String(new URLSearchParams(given)) || 'all'}`;
}

function readFilter(): Filter {
  const { all, ...filter } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return filter;
}

export function useFilter(): [Filter, (filter: Filter, options?: { replace: boolean }) => void] {
  const [filter, setFilter] = useState(readFilter);
  useEffect(() => addEventListener('hashchange', () => setFilter(readFilter())), []);
  return [
    filter,
    (next, options) => {
      setFilter(next);
      history[options?.replace ? 'replaceState' : 'pushState'](null, '', addressOf(next));
    },
  ];
}

/** Everything but the search. */
export function matches(row: ReportRow, filter: Filter): boolean {
  const { status, error, missed, score, expected, got, field, value, from, below } = filter;
  const labels = row.labels?.[Number(score)];
  const isWanted = (each: string | number): boolean =>
    value === undefined
      ? typeof each === 'number' && each >= Number(from) && each < Number(below)
      : String(each) === value;
  return (
    (!status || row.status === status) &&
    (!error || row.group === Number(error)) &&
    (!missed || row.missed?.includes(Number(missed)) === true) &&
    (expected === undefined || labels?.[0] === expected) &&
    (got === undefined || labels?.[1] === got) &&
    (!field || row.values?.[Number(field)]?.some(isWanted) === true)
  );
}

/** Words the part of a filter that a link set, as no control shows it. */
export function describeFilter(filter: Filter, { errors, fields }: Report): string | undefined {
  const { error, missed, expected, got, field, value, from, below } = filter;
  if (error) return errors[Number(error)]?.cause ?? 'An unknown error';
  if (missed) return `Missed expectation ${Number(missed) + 1}`;
  if (expected !== undefined) return `Expected ${expected}${got === undefined ? '' : `, got ${got}`}`;
  if (!field) return undefined;
  const wanted = value ?? `${precise(Number(from))} to under ${precise(Number(below))}`;
  return `${fields[Number(field)]?.name ?? 'An unknown field'} is ${wanted || '(empty)'}`;
}

import type { Bin } from './data';

export function percentile(bins: Bin[], share: number): number {
  const wanted = countOf(bins) * share;
  return bins.find((_, index) => countOf(bins.slice(0, index + 1)) >= wanted)?.value ?? 0;
}

export function countOf(bins: Bin[]): number {
  return bins.reduce((sum, { count }) => sum + count, 0);
}

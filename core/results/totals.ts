import { describeRejection } from '../gates/gate';
import type { ErrorGroup, Totals } from '../storage/records/summary';
import type { CollectedRow } from './row-results';

const MAX_CAUSES = 50;
const MAX_EXAMPLES = 3;

export function newTotals(): Totals {
  return {
    succeeded: 0,
    failed: 0,
    skipped: 0,
    reused: 0,
    savedUsd: 0,
    rejected: 0,
    missed: [],
    rejections: [],
    errors: [],
  };
}

export function addRow(totals: Totals, { id, status, error, cause, reused, answer, verdict }: CollectedRow): void {
  totals[status]++;
  if (reused) {
    totals.reused++;
    totals.savedUsd += answer?.usd ?? 0;
  }
  if (verdict?.status === 'rejected') {
    totals.rejected++;
    for (const index of verdict.missed ?? []) totals.missed[index] = (totals.missed[index] ?? 0) + 1;
    if (totals.rejections.length < MAX_EXAMPLES) totals.rejections.push({ id, message: describeRejection(verdict) });
  }
  if (!error || !cause) return;
  const group = groupFor(totals.errors, error.code, cause);
  group.count++;
  if (group.examples.length < MAX_EXAMPLES) group.examples.push({ id, message: error.message });
}

function groupFor(groups: ErrorGroup[], code: string, cause: string): ErrorGroup {
  const isFull = groups.length >= MAX_CAUSES;
  const known =
    groups.find((group) => group.code === code && group.cause === cause) ??
    (isFull && groups.find((group) => group.code === code));
  if (known) return known;
  const group = { code, cause, count: 0, examples: [] };
  groups.push(group);
  return group;
}

import { describeRejection } from '../gates/gate';
import type { Breakdown, ErrorGroup, Totals } from '../storage/records/summary';
import { countOpenRow, newRowCosts } from './budget-to-finish';
import { countFields } from './field-counts';
import type { CollectedRow } from './row-results';
import { countLabels, newClassCounts } from './scores';

const MAX_CAUSES = 50;
const MAX_EXAMPLES = 3;
/** How many failed rows the report lists, and how many rejected ones. */
const MAX_LISTED = 5000;

export function newTotals(): Totals {
  return {
    succeeded: 0,
    failed: 0,
    skipped: 0,
    reused: 0,
    savedUsd: 0,
    shared: 0,
    repaired: 0,
    fallbacks: {},
    notRetried: 0,
    calls: 0,
    inputTokens: 0,
    outputTokens: 0,
    cachedTokens: 0,
    usd: 0,
    implausibleUsage: 0,
    rejected: 0,
    missed: [],
    rejections: [],
    errors: [],
  };
}

export function addRow(totals: Totals, row: CollectedRow): void {
  const { id, status, error, cause, from, answer, notes, bill, verdict } = row;
  totals.breakdown ??= { fields: [], classes: [], costs: newRowCosts(), failed: [], rejected: [] };
  addToBreakdown(totals.breakdown, row, totals.succeeded + totals.failed + totals.skipped);
  totals[status]++;
  totals.cachedTokens += row.cachedTokens;
  totals.calls += row.calls;
  totals.implausibleUsage += row.implausibleUsage;
  if (bill) {
    totals.inputTokens += bill.inputTokens;
    totals.outputTokens += bill.outputTokens;
    totals.usd = (totals.usd ?? 0) + (bill.usd ?? 0);
    totals.isUnpriced ||= bill.usd === undefined;
  }
  if (answer && from) {
    totals[from === 'duplicate' ? 'shared' : 'reused']++;
    totals.savedUsd += answer.bill?.usd ?? 0;
  } else if (from === 'earlier run') totals.notRetried++;
  if (notes?.repairs) totals.repaired++;
  if (notes?.saving?.pack) totals.packed = (totals.packed ?? 0) + 1;
  if (notes?.saving?.cheaper) totals.cheaper = (totals.cheaper ?? 0) + 1;
  if (notes?.fallback) totals.fallbacks[notes.fallback.model] = (totals.fallbacks[notes.fallback.model] ?? 0) + 1;
  if (verdict?.status === 'rejected') {
    totals.rejected++;
    for (const index of verdict.missed ?? []) totals.missed[index] = (totals.missed[index] ?? 0) + 1;
    if (totals.rejections.length < MAX_EXAMPLES) totals.rejections.push({ id, message: describeRejection(verdict) });
  }
  if (!error || !cause) return;
  const group = groupFor(totals.errors, error.code, cause);
  group.count++;
  if (row.hasFailedBefore) group.failedBefore++;
  if (group.examples.length < MAX_EXAMPLES) group.examples.push({ id, message: error.message });
}

function addToBreakdown(
  { fields, classes, costs, failed, rejected }: Breakdown,
  row: CollectedRow,
  place: number,
): void {
  const { status, verdict, json, labels, answer, bill = answer?.bill, bytes, worst } = row;
  const listed = status === 'failed' ? failed : verdict?.status === 'rejected' ? rejected : undefined;
  if (listed && listed.length < MAX_LISTED) listed.push(place);
  if (json !== undefined) countFields(fields, json);
  labels?.forEach((pair, index) => {
    classes[index] ??= newClassCounts();
    countLabels(classes[index], pair);
  });
  if (worst) countOpenRow(costs, bytes, worst);
  if (!answer || !bill) return;
  costs.billed.rows++;
  costs.billed.bytes += bytes;
  costs.billed.tokens += bill.inputTokens + bill.outputTokens;
  costs.billed.usd += bill.usd ?? 0;
}

function groupFor(groups: ErrorGroup[], code: string, cause: string): ErrorGroup {
  const isFull = groups.length >= MAX_CAUSES;
  const known =
    groups.find((group) => group.code === code && group.cause === cause) ??
    (isFull && groups.find((group) => group.code === code));
  if (known) return known;
  const group = { code, cause, count: 0, failedBefore: 0, examples: [] };
  groups.push(group);
  return group;
}

import { toleratedRows } from '../contracts/run';
import { type Cause, describeBlock, describeOverride, isWaivable, overrideFor, waiverKey } from '../gates/gate';
import { type Budget, describeUse, isLimited, NOTHING, type Spend } from '../providers/prices/spend';
import { describeFailure } from '../providers/replies/failures';
import type { BatchApiSummary } from '../storage/records/batches';
import { isPriced, type PreparedRun } from '../storage/records/prepared';
import type { Ending } from '../storage/records/round';
import type { Summary, Totals } from '../storage/records/summary';
import type { Counts } from '../storage/records/tally';
import { newTotals } from './totals';

export interface RunFacts {
  readonly run: string;
  readonly prepared: PreparedRun;
  readonly totals: Totals;
  readonly counts: Counts;
  readonly ending: Ending;
  readonly batchApi?: BatchApiSummary;
  readonly budget: Budget;
  readonly counted: Spend;
  readonly month?: { readonly budget: Budget; readonly counted: Spend };
  readonly howToResume: string;
}

type Conclusion = Pick<Summary, 'status' | 'cause' | 'detail'>;

export function summarize(facts: RunFacts): Summary {
  const { run, prepared, totals, counts, budget, counted } = facts;
  const { gate } = prepared.spec;
  const conclusion = conclude(facts);
  const isVerdict = conclusion.status === 'failed' || conclusion.status === 'rejected';
  const key = keyOf(prepared, totals);
  const override = isVerdict ? overrideFor(gate, key) : undefined;
  return {
    version: 1,
    run,
    ...conclusion,
    override: override?.kind,
    excuse: describeOverride(override),
    isWaivable: (isVerdict && isWaivable(gate)) || undefined,
    key,
    finishedAt: new Date().toISOString(),
    rows: prepared.rows,
    ...totals,
    errors: totals.errors.toSorted((a, b) => b.count - a.count),
    throttled: counts.throttled,
    inputTokens: counts.inputTokens,
    outputTokens: counts.outputTokens,
    usd: isPriced(prepared) ? counts.usd : undefined,
    batchApi: facts.batchApi,
    budget,
    counted,
  };
}

/** For a run that failed before it had results, or after. */
export function failedSummary(run: string, error: Cause, earlier?: Summary): Summary {
  const nothing = {
    key: '',
    rows: 0,
    ...newTotals(),
    throttled: 0,
    inputTokens: 0,
    outputTokens: 0,
    usd: 0,
    budget: {},
    counted: NOTHING,
  };
  return {
    ...(earlier ?? nothing),
    version: 1,
    run,
    status: 'failed',
    ...error,
    override: undefined,
    excuse: undefined,
    isWaivable: undefined,
    finishedAt: new Date().toISOString(),
  };
}

function conclude(facts: RunFacts): Conclusion {
  const { prepared, totals, ending } = facts;
  const { rows, spec } = prepared;
  const { failed, skipped, succeeded, rejected, errors, rejections } = totals;
  const blocked = (status: 'failed' | 'rejected', cause: string, detail: string): Conclusion => {
    const verdict = status === 'rejected' ? status : succeeded === 0 ? 'unanswered' : 'mixed';
    return { status, ...describeBlock(spec.gate, verdict, keyOf(prepared, totals), { cause, detail }) };
  };

  if (skipped > 0) {
    if (ending.kind === 'failure') return blocked('failed', ending.failure.summary, describeFailure(ending.failure));
    if (ending.kind === 'over_budget') return overBudget(facts);
    return { status: 'stopped', cause: `It was stopped with ${skipped} rows to go.` };
  }
  const needed = Math.ceil((spec.passRate ?? 1) * rows - 1e-9);
  const missesGate = spec.gate !== undefined && succeeded - rejected < needed;
  if (failed > toleratedRows(spec.tolerance, rows) || (missesGate && rejected === 0)) {
    const { cause, examples } = errors.reduce((most, group) => (group.count > most.count ? group : most));
    const noes = rejected > 0 ? `The model said no to ${rejected} rows, and ` : '';
    const lead = `${noes}${rows > 1 ? `${failed} of ${rows} rows failed, most often so: ` : ''}`;
    return blocked('failed', lead + cause, lead + (examples[0]?.message ?? cause));
  }
  if (!missesGate) return { status: 'succeeded' };
  const [{ id, message } = { id: '', message: '' }] = rejections;
  const passed = `${succeeded - rejected} of ${rows} rows passed, and ${needed} must`;
  return blocked('rejected', passed, rows > 1 ? `${passed}. Row ${id}: ${message}` : message);
}

function overBudget({ budget, counted, month, howToResume }: RunFacts): Conclusion {
  const limits = [
    isLimited(budget) && `the budget (${describeUse(budget, counted)})`,
    month && `the month's budget (${describeUse(month.budget, month.counted)})`,
  ].filter(Boolean);
  return {
    status: 'over_budget',
    cause: `The next row does not fit ${limits.join(' or ')}; raise it and ${howToResume}.`,
  };
}

function keyOf({ fingerprint }: PreparedRun, { failed, skipped, rejected }: Totals): string {
  return waiverKey(fingerprint, failed + skipped === 0 ? 'rejected' : rejected === 0 ? 'unanswered' : 'both');
}

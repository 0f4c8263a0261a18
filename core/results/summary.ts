import { toleratedRows } from '../contracts/run';
import { excuseFor, waiverKey } from '../gates/gate';
import { type Budget, describeUse, isLimited, NOTHING, type Spend } from '../providers/prices/spend';
import { describeFailure } from '../providers/replies/failures';
import type { BatchApiSummary } from '../storage/records/batches';
import { isPriced, type Plan } from '../storage/records/prepared';
import type { Ending } from '../storage/records/round';
import type { Counts } from '../storage/records/tally';
import { newTotals, type Totals } from './totals';

/** `failed` means that answers are missing; `rejected` means that the model said no. */
export type RunStatus = 'succeeded' | 'failed' | 'rejected' | 'over_budget' | 'stopped';

export interface Summary extends Totals {
  readonly version: 1;
  readonly run: string;
  readonly status: RunStatus;
  /** Why it did not succeed, with nothing quoted from a prompt or an answer. */
  readonly cause?: string;
  /** The same with the provider's or the model's own words. */
  readonly detail?: string;
  /** Why a failed or rejected run stops nothing. */
  readonly excuse?: string;
  /** The key by which its verdict can be waived. */
  readonly key: string;
  readonly finishedAt: string;
  readonly rows: number;
  readonly throttled: number;
  /** What the provider reported for this run's calls. `usd` is absent where a price is unknown. */
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly usd?: number;
  readonly batchApi?: BatchApiSummary;
  readonly budget: Budget;
  /** What counts against the budget: earlier tries too, and unknown outcomes at their worst case. */
  readonly counted: Spend;
}

export interface RunFacts {
  readonly run: string;
  readonly plan: Plan;
  readonly totals: Totals;
  readonly counts: Counts;
  readonly ending: Ending;
  readonly batchApi?: BatchApiSummary;
  readonly budget: Budget;
  readonly counted: Spend;
  readonly month?: { readonly budget: Budget; readonly counted: Spend };
}

export function summarize(facts: RunFacts): Summary {
  const { run, plan, totals, counts, budget, counted } = facts;
  const outcome = outcomeOf(facts);
  const isVerdict = outcome.status === 'failed' || outcome.status === 'rejected';
  return {
    version: 1,
    run,
    ...outcome,
    excuse: isVerdict ? excuseFor(plan.spec.gate, keyOf(plan, totals)) : undefined,
    key: keyOf(plan, totals),
    finishedAt: new Date().toISOString(),
    rows: plan.rows,
    ...totals,
    errors: totals.errors.toSorted((a, b) => b.count - a.count),
    throttled: counts.throttled,
    inputTokens: counts.inputTokens,
    outputTokens: counts.outputTokens,
    usd: isPriced(plan) ? counts.usd : undefined,
    batchApi: facts.batchApi,
    budget,
    counted,
  };
}

/** For a run that failed before it had results, or after. */
export function failedSummary(run: string, error: { cause: string; detail: string }, earlier?: Summary): Summary {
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
    excuse: undefined,
    finishedAt: new Date().toISOString(),
  };
}

/** Whether whatever waits for the run may go on. */
export function passes({ status, excuse }: Pick<Summary, 'status' | 'excuse'>): boolean {
  return status === 'succeeded' || excuse !== undefined;
}

function outcomeOf({
  plan,
  totals,
  ending,
  budget,
  counted,
  month,
}: RunFacts): Pick<Summary, 'status' | 'cause' | 'detail'> {
  const { rows, spec } = plan;
  const { failed, skipped, succeeded, rejected, errors, rejections } = totals;
  const waiver =
    spec.gate && spec.gate.isWaivable !== false ? ` To let it through once, waive the key ${keyOf(plan, totals)}.` : '';
  const withCause = (status: RunStatus, lead: string, cause: string, detail = cause) => ({
    status,
    cause: `${lead}${cause}.${waiver}`,
    detail: `${lead}${detail.replace(/\.$/, '')}.${waiver}`,
  });
  const noAnswer = spec.gate && succeeded === 0 ? 'There was no answer: ' : '';

  if (skipped > 0) {
    if (ending.kind === 'failure')
      return withCause('failed', noAnswer, ending.failure.summary, describeFailure(ending.failure));
    if (ending.kind !== 'over_budget')
      return { status: 'stopped', cause: `It was stopped with ${skipped} rows to go.` };
    const limits = [
      isLimited(budget) && `the budget (${describeUse(budget, counted)})`,
      month && `the month's budget (${describeUse(month.budget, month.counted)})`,
    ];
    return {
      status: 'over_budget',
      cause: `The next row does not fit ${limits.filter(Boolean).join(' or ')}; raise it and resume.`,
    };
  }
  const needed = Math.ceil((spec.passRate ?? 1) * rows - 1e-9);
  const missesGate = spec.gate !== undefined && succeeded - rejected < needed;
  if (failed > toleratedRows(spec.tolerance, rows) || (missesGate && rejected === 0)) {
    const commonest = errors.reduce((most, group) => (group.count > most.count ? group : most));
    const noes = rejected > 0 ? `The model said no to ${rejected} rows, and ` : '';
    const lead = `${noAnswer}${noes}${rows > 1 ? `${failed} of ${rows} rows failed, most often so: ` : ''}`;
    return withCause('failed', lead, commonest.cause, commonest.examples[0]?.message);
  }
  if (!missesGate) return { status: 'succeeded' };
  const [{ id, message } = { id: '', message: '' }] = rejections;
  const passed = `${succeeded - rejected} of ${rows} rows passed, and ${needed} must`;
  return withCause('rejected', 'The model said no: ', passed, rows > 1 ? `${passed}. Row ${id}: ${message}` : message);
}

function keyOf({ fingerprint }: Plan, { failed, skipped, rejected }: Totals): string {
  return waiverKey(fingerprint, failed + skipped === 0 ? 'rejected' : rejected === 0 ? 'unanswered' : 'both');
}

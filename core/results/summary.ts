import { toleratedRows } from '../contracts/run';
import { type Cause, describeBlock, describeOverride, isWaivable, overrideFor, waiverKey } from '../gates/gate';
import { inFull } from '../json';
import { type Budget, describeBudget, describeUse, isLimited, NOTHING, type Spend } from '../providers/prices/spend';
import { describeFailure, FAILURE_KINDS, type FailureCode, isAboutContent } from '../providers/replies/failures';
import type { BatchApiSummary } from '../storage/records/batches';
import { isPriced, modelsOf, type PreparedRun } from '../storage/records/prepared';
import type { Ending } from '../storage/records/round';
import type { ErrorGroup, Summary, Totals } from '../storage/records/summary';
import { budgetToFinish, newRowCosts } from './budget-to-finish';
import { savingsOf } from './savings';
import { scoresOf } from './scores';
import { newTotals } from './totals';

export interface RunFacts {
  readonly run: string;
  readonly prepared: PreparedRun;
  readonly totals: Totals;
  readonly throttled: number;
  readonly ending: Ending;
  readonly batchApi?: BatchApiSummary;
  readonly budget: Budget;
  readonly counted: Spend;
  readonly month?: { readonly budget: Budget; readonly counted: Spend };
  /** The same for all the jobs of its group. */
  readonly group?: RunFacts['month'];
  readonly howToResume: string;
  /** The command that goes on with the run under this budget. */
  resumeCommand?(budget: Budget): string;
}

/** So many rows that fail in one way, with no answer beside them, point at the endpoint. */
const MANY_ROWS = 5;

type Conclusion = Pick<Summary, 'status' | 'cause' | 'detail' | 'toFinish'>;

export function summarize(facts: RunFacts): Summary {
  const { run, prepared, totals, throttled, budget, counted } = facts;
  const { isUnpriced, usd, breakdown, packed, cheaper, ...sums } = totals;
  const { gate, tolerance } = prepared.spec;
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
    leftOut: prepared.leftOut,
    ...sums,
    errors: totals.errors.toSorted((a, b) => b.count - a.count),
    throttled,
    scores: scoresOf(gate, totals),
    tolerance,
    toleratedRows: toleratedRows(tolerance, prepared.rows),
    usd: isUnpriced || (!usd && !isPriced(prepared)) ? undefined : usd,
    batchApi: facts.batchApi,
    savings: savingsOf(prepared, totals),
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
    toFinish: undefined,
    finishedAt: new Date().toISOString(),
  };
}

function conclude(facts: RunFacts): Conclusion {
  const { prepared, totals, ending } = facts;
  const { spec, forgotten = 0 } = prepared;
  const { skipped, succeeded, rejected, errors, rejections } = totals;
  const [rows, failed] = [prepared.rows - forgotten, totals.failed - forgotten];
  const blocked = (status: 'failed' | 'rejected', cause: string, detail: string): Conclusion => {
    const verdict = status === 'rejected' ? status : succeeded === 0 ? 'unanswered' : 'mixed';
    return { status, ...describeBlock(spec.gate, verdict, keyOf(prepared, totals), { cause, detail }) };
  };

  const hidden = endpointFailure(totals);
  const unanswered = hidden && rows > 1 ? `No call to ${modelsOf(prepared).join(' or ')} was answered: ` : '';
  // An overrun fails the run even if every row has its answer.
  if (ending.kind === 'failure' && (skipped > 0 || ending.failure.code === 'over_budget'))
    return blocked('failed', unanswered + ending.failure.summary, unanswered + describeFailure(ending.failure));
  if (skipped > 0) {
    if (ending.kind === 'over_budget') return overBudget(facts);
    return { status: 'stopped', cause: `It was stopped with ${skipped} rows to go.` };
  }
  // Neither reused rows nor a tolerance may hide an endpoint that answers nothing.
  if (hidden && (succeeded > 0 || failed <= toleratedRows(spec.tolerance, rows)))
    return blocked('failed', unanswered + hidden.cause, unanswered + (hidden.examples[0]?.message ?? hidden.cause));
  const needed = Math.ceil((spec.passRate ?? 1) * rows - 1e-9);
  const missesGate = spec.gate !== undefined && succeeded - rejected < needed;
  if (failed > toleratedRows(spec.tolerance, rows) || (missesGate && rejected === 0)) {
    const { cause, examples, count } = errors.reduce((most, group) => (group.count > most.count ? group : most));
    const noes = rejected > 0 ? `The model said no to ${inFull(rejected)} rows, and ` : '';
    const lead = `${noes}${rows > 1 ? `${inFull(failed)} of ${inFull(rows)} rows failed. The most common error (${inFull(count)} ${count === 1 ? 'row' : 'rows'}): ` : ''}`;
    return blocked('failed', lead + cause, lead + (examples[0]?.message ?? cause));
  }
  if (!missesGate) return { status: 'succeeded' };
  const [{ id, message } = { id: '', message: '' }] = rejections;
  const passed = `${inFull(succeeded - rejected)} of ${inFull(rows)} rows passed, and ${inFull(needed)} must`;
  return blocked('rejected', passed, rows > 1 ? `${passed}. Row ${id}: ${message}` : message);
}

/** In a run where no call was answered, the new failures that are more likely the endpoint's than their rows'. */
export function endpointFailure({ succeeded, reused, shared, errors }: Totals): ErrorGroup | undefined {
  if (succeeded > reused + shared) return undefined;
  return errors.find(({ code, count, failedBefore }) => {
    const kind = FAILURE_KINDS[code as FailureCode];
    // A reply that was billed, yet is no answer, shows that the endpoint works.
    if (!kind || isAboutContent(code) || (kind.scope === 'request' && kind.billed)) return false;
    return count - failedBefore >= (kind.scope === 'request' ? MANY_ROWS : 1);
  });
}

function overBudget({ totals, budget, counted, month, group, howToResume, resumeCommand }: RunFacts): Conclusion {
  const { skipped: rows, breakdown: { costs } = { costs: newRowCosts() } } = totals;
  const raised = (limit: Budget, used: Spend): Budget | undefined => {
    const enough = budgetToFinish(limit, used, costs);
    return enough.usd === limit.usd && enough.tokens === limit.tokens ? undefined : enough;
  };
  const own = raised(budget, counted);
  const monthly = month && raised(month.budget, month.counted);
  const ofGroup = group && raised(group.budget, group.counted);
  const limits = [
    isLimited(budget) && `the budget (${describeUse(budget, counted)})`,
    month && `the month's budget (${describeUse(month.budget, month.counted)})`,
    group &&
      (ofGroup || !(own || monthly)) &&
      `the group's monthly budget (${describeUse(group.budget, group.counted)})`,
  ].filter(Boolean);
  const needs = [
    own && `a budget of ${describeBudget(own)}`,
    monthly && `a monthly budget of ${describeBudget(monthly)}`,
    ofGroup && `a group budget of ${describeBudget(ofGroup)}`,
  ].filter(Boolean);
  const left = rows === 1 ? '1 row is left' : `${inFull(rows)} rows are left`;
  const enough = needs.length > 0 ? `, and ${needs.join(' with ')} should finish the run` : '';
  const cause = `The next row does not fit ${limits.join(' or ')}. ${left}${enough}; raise it and ${howToResume}.`;
  const command = resumeCommand?.(own ?? budget);
  return {
    status: 'over_budget',
    cause,
    detail: command && `${cause.slice(0, -1)}:\n  ${command}`,
    toFinish: { rows, budget: own, monthlyBudget: monthly, command },
  };
}

function keyOf({ fingerprint }: PreparedRun, { failed, skipped, rejected }: Totals): string {
  return waiverKey(fingerprint, failed + skipped === 0 ? 'rejected' : rejected === 0 ? 'unanswered' : 'both');
}

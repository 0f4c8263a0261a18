import type { Cursor } from '../../core/contracts/steps';
import { isObject, parseJson, shorten } from '../../core/json';
import { failedSummary, type Summary, summarize } from '../../core/results/summary';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { batchRecordOf, hasOpenBatches } from '../../core/storage/records/batches';
import type { Plan } from '../../core/storage/records/prepared';
import { type Ending, endingOf } from '../../core/storage/records/round';
import { sumCounts } from '../../core/storage/records/tally';
import { findCollected } from './collect';
import { job, store } from './job';
import { withLimitsOf } from './turn';

const MAX_CAUSE = 2000;

/** Keeps an error's full message, which may quote a row, out of the execution's history. */
export async function keepDetail({ run, attempt }: Cursor, detail: string): Promise<void> {
  if (run) await store.write(job.run(run).key(`error-${attempt}.txt`), detail);
}

export async function errorOf({ run, attempt, error }: Cursor): Promise<{ cause: string; detail: string }> {
  const thrown = parseJson(error?.Cause ?? '');
  const message = isObject(thrown) ? thrown.errorMessage : error?.Cause;
  const cause = shorten(
    error?.Error === 'UserError' ? String(message) : `A step failed (${error?.Error}: ${message}); resume the run`,
    MAX_CAUSE,
  );
  const detail = run && (await store.read(job.run(run).key(`error-${attempt}.txt`)));
  return { cause, detail: detail?.toString() || cause };
}

export async function outcomeOf(
  run: JobRun,
  request: RunRequest,
  plan: Plan | undefined,
  cursor: Cursor,
): Promise<Summary> {
  const counts = sumCounts((await run.readLanes()).map((lane) => lane.tally));
  // Settling would count an open batch's worst case for good.
  const read = (await hasOpenBatches(store)) ? 'spent' : 'turnTo';
  const monthAccount = job.monthAccount((await run.findRound())?.openedAt);
  const [counted, thisMonth] = [await run.account[read](), await monthAccount[read]()];
  const collected = await findCollected(run, request.attempt);
  if (!plan || collected?.chunk !== plan.chunks.length) {
    const { inputTokens, outputTokens, usd } = counts;
    if (cursor.error)
      return { ...failedSummary(run.id, await errorOf(cursor)), inputTokens, outputTokens, usd, counted };
    const cause = 'It was stopped before its dataset was checked; nothing was sent.';
    return { ...failedSummary(run.id, { cause, detail: cause }), status: 'stopped' };
  }
  const ending = (await endingOfAttempt(run, request)) ?? { kind: 'stopped' };
  const { budget } = request.job.run;
  const month = request.job.monthlyBudget && { budget: request.job.monthlyBudget, counted: thisMonth };
  const summary = summarize({
    run: run.id,
    plan: withLimitsOf(request, plan),
    totals: collected.totals,
    counts,
    ending,
    batchApi: (await batchRecordOf(run))?.summary,
    budget,
    counted,
    month,
  });
  return cursor.error && summary.skipped > 0 ? failedSummary(run.id, await errorOf(cursor), summary) : summary;
}

async function endingOfAttempt(run: JobRun, { attempt }: RunRequest): Promise<Ending | undefined> {
  const [round, batches] = await Promise.all([run.findRound(), batchRecordOf(run)]);
  if (round?.attempt !== attempt) return undefined;
  return round.number === batches?.round.number ? batches.ending : endingOf(round, await run.readLanes(round.number));
}

import { isLimited } from '../../providers/prices/spend';
import { endpointFailure, failedSummary, summarize } from '../../results/summary';
import { newTotals } from '../../results/totals';
import { Account } from '../../storage/account';
import { batchRecordOf, hasOpenBatches } from '../../storage/batch-files';
import { savingsKey } from '../../storage/origin';
import { sumCounts } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { endingOfAttempt } from '../work/rounds';
import { accountOf, underLimitsOf, updateSeries } from './resume';
import type { NextStep, Run, RunPorts } from './run';

const STOPPED_UNPREPARED = 'It was stopped before its dataset was checked; nothing was sent.';

/** Settles the run's accounts and sums it up. */
export async function finish(run: Run, files: RunFiles, { resumeCommand, groupAccount }: RunPorts): Promise<NextStep> {
  const { store } = files;
  const prepared = await files.findPrepared();
  const counts = sumCounts((await files.readLanes()).map((lane) => lane.tally));
  // Settling would count an open batch's worst case for good.
  const total = (await hasOpenBatches(store)) ? 'spent' : 'settle';
  const counted = await accountOf(files, prepared)[total]();
  const thisMonth = run.monthlyBudget && (await Account.ofMonth(store, (await files.findRound())?.openedAt)[total]());

  const collected = await files.findCollected(run.attempt);
  if (!prepared || collected?.chunk !== prepared.chunks.length) {
    const { inputTokens, outputTokens, usd } = counts;
    const failed = failedSummary(run.id, run.error ?? { cause: STOPPED_UNPREPARED, detail: STOPPED_UNPREPARED });
    const status = run.error ? 'failed' : 'stopped';
    return { step: 'done', summary: { ...failed, status, inputTokens, outputTokens, usd, counted } };
  }
  const ending = (await endingOfAttempt(files, run.attempt)) ?? { kind: 'stopped' };
  const totals = { ...newTotals(), ...collected.totals };
  const summary = summarize({
    run: run.id,
    prepared: underLimitsOf(run, prepared),
    totals,
    throttled: counts.throttled,
    ending,
    batchApi: (await batchRecordOf(files))?.summary,
    budget: run.spec.budget,
    counted,
    month: thisMonth && isLimited(run.monthlyBudget) ? { budget: run.monthlyBudget, counted: thisMonth } : undefined,
    group: isLimited(groupAccount?.budget ?? {}) ? await groupAccount?.use() : undefined,
    howToResume: run.howToResume,
    resumeCommand,
  });
  const areRowsAtFault =
    run.hasDataset && totals.errors.length > 0 && ending.kind !== 'failure' && !endpointFailure(totals);
  const rowFailuresAttempt = areRowsAtFault ? run.attempt : undefined;
  const hadAnswers = totals.succeeded > totals.reused + totals.shared;
  if (rowFailuresAttempt ?? prepared.rowFailuresAttempt)
    await files.writePrepared({ ...prepared, rowFailuresAttempt, hadAnswers });
  await updateSeries(store, prepared, summary);
  if (prepared.savings && summary.skipped === 0) await store.remove(savingsKey(prepared));
  return {
    step: 'done',
    summary: run.error && summary.skipped > 0 ? failedSummary(run.id, run.error, summary) : summary,
  };
}

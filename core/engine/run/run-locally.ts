import { hash } from 'node:crypto';
import type { RunSpec } from '../../contracts/run';
import { newRunId } from '../../contracts/run-id';
import { UserError } from '../../errors';
import { type CollectOptions, collect } from '../../results/collect';
import { type Summary, summarize } from '../../results/summary';
import { newTotals } from '../../results/totals';
import { withLease } from '../../storage/lease';
import { batchRecordOf } from '../../storage/records/batches';
import { newPlan, type Plan } from '../../storage/records/prepared';
import { openRound } from '../../storage/records/round';
import { sumCounts } from '../../storage/records/tally';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import { advancePlan } from '../prepare/advance';
import type { Dataset } from '../prepare/rows';
import { type LaneOptions, workLane } from '../work/lane';
import { LocalBatches, type LocalBatchOptions } from './batches';
import { Series } from './series';
import { tidy } from './tidy';

export interface LocalRun extends LocalBatchOptions, Pick<LaneOptions, 'maxInFlight' | 'onCheckpoint'> {
  readonly spec: RunSpec;
  readonly dataset: Dataset | undefined;
  /** The dataset's path, by which a resume is recognised after rows were corrected. */
  readonly source: string;
  /** Reuse no answer from before this run and its resumes. */
  readonly fresh: boolean;
  readonly output: Omit<CollectOptions, 'attempt' | 'shouldPause'>;
  onWait(): void;
  onPlanning?(plan: Plan): void;
  /** `resumes` is the id of the unfinished run that it goes on with. */
  onPlanned(plan: Plan, resumes?: string): void;
  /** The last chance to read the run's rows, before they are tidied away. */
  onFinished?(run: RunFiles, plan: Plan, summary: Summary): Promise<void>;
}

const ATTEMPT = 1;

/** Plans, works and collects in this process. A second run on the same store waits, and then reuses the first's answers. */
export function runLocally(store: Store, local: LocalRun): Promise<Summary> {
  return withLease(store, 'lock/', { onWait: local.onWait, signal: local.stop }, async (isLost) => {
    try {
      return await runSteps(new RunFiles(store, newRunId()), local, isLost);
    } finally {
      if (!(await isLost())) await tidy(store);
    }
  });
}

async function runSteps(run: RunFiles, local: LocalRun, isLost: () => Promise<boolean>): Promise<Summary> {
  const { spec, source, fresh, stop } = local;
  const { budget } = spec;
  const plan = newPlan(spec);
  const asked = hash('sha256', JSON.stringify([source, spec.properties, spec.model, spec.revision, spec.firstRows]));
  const checkLease = async (): Promise<void> => {
    if (await isLost())
      throw new UserError('Another run took over this state while this one was suspended; it has the answers');
  };
  const batches = new LocalBatches(run, plan, local, checkLease);
  let series: Series | undefined;
  await advancePlan(run, plan, {
    budget,
    shouldPause() {
      local.onPlanning?.(plan);
      return stop?.aborted ?? false;
    },
    openDataset: async () => local.dataset,
    async reusable() {
      series = await Series.join(run.store, run.id, { source: asked, fingerprint: plan.fingerprint, fresh });
      const oldest = series.oldestReusable;
      const runs = (await RunFiles.all(run.store)).map(({ id }) => id).filter((id) => id !== run.id && id >= oldest);
      await batches.settleEarlier(runs);
      return { runs, boughtSince: 0 };
    },
  });
  if (!series || plan.stage !== 'ready')
    throw new UserError('Stopped while the dataset was being checked; nothing was sent');
  local.onPlanned(plan, series.first === run.id ? undefined : series.first);

  const { account } = series;
  const allowances = [{ budget, account }];
  let ending = spec.batchApi && (await batches.work(spec.batchApi, { attempt: ATTEMPT, allowances }));
  if (!ending || ending.kind === 'paused') {
    const round = await openRound(run, plan, { attempt: ATTEMPT, lanes: 1 }, allowances);
    ending = await workLane(run, plan, round, 0, { ...local, shouldStop: isLost });
  }
  await checkLease();

  const totals = newTotals();
  await collect(run, plan, 0, totals, { ...local.output, attempt: ATTEMPT, shouldPause: () => false });
  const counts = sumCounts((await run.readLanes()).map((lane) => lane.tally));
  const batchApi = (await batchRecordOf(run))?.summary;
  const summary = summarize({
    run: run.id,
    plan,
    totals,
    counts,
    ending,
    batchApi,
    budget,
    counted: await account.spent(),
  });
  if (summary.status === 'succeeded' || summary.status === 'rejected') await series.end();
  else await series.save(summary.skipped === 0);
  await local.onFinished?.(run, plan, summary);
  return summary;
}

import type { JobSpec } from '../../core/contracts/job';
import { UserError } from '../../core/errors';
import { isLimited, tighter } from '../../core/providers/prices/spend';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { isPriced, type Plan, reusedRows } from '../../core/storage/records/prepared';
import { job, store } from './job';

const START_ANEW = 'start a new run, which reuses the answers so far';

/** Throws, saying what to do instead, if resuming would break a budget or buy answers that a later run has. */
export async function checkResumable(run: JobRun, spec: JobSpec): Promise<void> {
  const { input, job: ranAs } = await run.readRequest();
  const plan = await run.findPlan();
  if (plan?.stage !== 'ready') return;
  if (plan.rows > 0 && (await store.list(run.key('rows/'), 1)).length === 0) {
    throw new UserError(`The rows of run ${run.id} are gone; ${START_ANEW}`);
  }
  const budget = tighter(spec.run.budget, spec.monthlyBudget ?? {});
  if ((budget.usd !== undefined && !isPriced(plan)) || (isLimited(budget) && plan.isUnbounded)) {
    throw new UserError(
      `Run ${run.id} was planned without the price or the caps that the job's budget now needs; ${START_ANEW}`,
    );
  }
  const successor = ranAs.dataset && !input.fresh && (await successorOf(run, plan));
  if (successor)
    throw new UserError(`The later run ${successor.id} may have bought the rows that ${run.id} lacks; ${START_ANEW}`);
}

/** The request of the next attempt. */
export async function resumed(run: JobRun, earlier: RunRequest, spec: JobSpec, execution: string): Promise<RunRequest> {
  const next = { ...earlier, execution, attempt: earlier.attempt + 1 };
  if ((await run.findPlan())?.stage !== 'ready') {
    // Nothing was sent, so it starts over, on the job and the dataset as they are now.
    for (const name of ['plan.json', 'dataset.json', 'reused/']) await store.remove(run.key(name));
    return { ...next, job: spec };
  }
  // It keeps its requests, but takes up the limits that may have been raised in order to finish it.
  const { budget, tolerance } = spec.run;
  return {
    ...next,
    job: { ...earlier.job, monthlyBudget: spec.monthlyBudget, run: { ...earlier.job.run, budget, tolerance } },
  };
}

async function successorOf(run: JobRun, { fingerprint }: Plan): Promise<JobRun | undefined> {
  for (const later of (await job.runs()).filter(({ id }) => id > run.id)) {
    const plan = await later.findPlan();
    if (plan && (plan.fingerprint === fingerprint || reusedRows(plan) > 0)) return later;
  }
  return undefined;
}

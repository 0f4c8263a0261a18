import type { Cursor } from '../../core/contracts/steps';
import { UserError } from '../../core/errors';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { isLeased } from '../../core/storage/lease';
import type { Plan } from '../../core/storage/records/prepared';
import { job, store } from './job';

const LANE_LEASES = 'lane-leases/';

/** The run that an execution has the lock for. */
export async function runOf({
  run: id = '',
  turn = 0,
}: Pick<Cursor, 'run' | 'turn'>): Promise<{ run: JobRun; request: RunRequest }> {
  if (await job.lock.isTakenOver(turn))
    throw new UserError('Another run has taken over the job; resume this one instead of redriving it');
  const run = job.run(id);
  return { run, request: await run.readRequest() };
}

/** The plan, under the limits of the present attempt. */
export function withLimitsOf({ job: { run } }: RunRequest, plan: Plan): Plan {
  return { ...plan, spec: { ...plan.spec, budget: run.budget, tolerance: run.tolerance } };
}

export function laneLease(lane: number): string {
  return `${LANE_LEASES}${lane}/`;
}

/** A lane outlives an execution that was stopped, until it has stored the answers that were in flight. */
export async function areLanesBusy(): Promise<boolean> {
  const lanes = await store.folders(LANE_LEASES);
  return (await Promise.all(lanes.map((lane) => isLeased(store, laneLease(Number(lane)))))).includes(true);
}

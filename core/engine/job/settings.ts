import type { JobSpec } from '../../contracts/job';
import { runSpecOf } from '../../contracts/variables';
import type { RunSettings } from '../run/run';

/** What a deployed job asks of a run. Its variables are yet to be read. */
export function settingsOfJob(job: JobSpec, fresh: boolean | undefined): RunSettings {
  const { dataset, monthlyBudget = {}, reuseSeconds, retentionSeconds } = job;
  const reuseWindow = { reuseSeconds, retentionSeconds };
  return { spec: runSpecOf(job, {}), hasDataset: dataset !== undefined, fresh, monthlyBudget, reuseWindow };
}

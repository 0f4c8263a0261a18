import { isDeepStrictEqual } from 'node:util';
import { checkSchedule } from '../../contracts/schedule';
import { PLACEHOLDER } from '../../contracts/templates';
import { checkRequest } from '../../providers/endpoints/check-request';
import { JobFiles } from '../../storage/job-files';
import { JOB_KEYS } from '../../storage/layout';
import type { DeployedJob } from '../../storage/records/job';
import { writeRecord } from '../../storage/store';
import type { JobPorts } from './ports';

/** Checks a job whose deploy-time values are filled in, and stores it for later runs to copy. */
export async function storeJobSpec(
  { spec, stateMachine, stack }: Pick<DeployedJob, 'spec' | 'stateMachine' | 'stack'>,
  { store, emitMetrics }: Pick<JobPorts, 'store' | 'emitMetrics'>,
): Promise<void> {
  checkRequest(spec.endpoint, spec.properties, { deferred: PLACEHOLDER });
  if (spec.schedule) checkSchedule(spec.schedule);

  const earlier = await new JobFiles(store).findDeployed();
  const isSameSchedule =
    earlier?.stateMachine === stateMachine && isDeepStrictEqual(earlier.spec.schedule, spec.schedule);
  const scheduledSince = isSameSchedule ? earlier.scheduledSince : Date.now();
  const replaced = earlier?.stateMachine === stateMachine ? undefined : earlier && { ...earlier, replaced: undefined };
  const deployed: DeployedJob = { version: 1, spec, stateMachine, stack, scheduledSince, replaced };
  await writeRecord(store, JOB_KEYS.deployed, deployed);
  // The alarm takes silence for a missed run, so it needs a first value.
  if (spec.schedule && !isSameSchedule) emitMetrics({ MissedRuns: 0 });
}

/** A rename or a move that is rolled back never stores the old job again, so the old state machine takes it back. */
export async function restoreSpecOf(stateMachine: string, store: JobPorts['store']): Promise<void> {
  const { replaced, ...stored } = (await new JobFiles(store).findDeployed()) ?? {};
  if (replaced?.stateMachine === stateMachine)
    await writeRecord(store, JOB_KEYS.deployed, { ...replaced, replaced: stored });
}

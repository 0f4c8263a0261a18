import { nextTick } from '../../contracts/schedule';
import { JobFiles } from '../../storage/job-files';
import type { JobPorts } from './ports';
import { clearInbox, expireRuns } from './retention';
import { lastTick } from './triggers';
import { startNextUpload } from './uploads';

/** Scheduler's own precision, its retries, and the time between our deploy step and the schedule's creation. */
const GRACE_MS = 15 * 60_000;

/** Runs hourly, on an EventBridge rule so that it does not fail together with the schedule that it watches. */
export async function doHousekeeping(ports: JobPorts): Promise<void> {
  const { store } = ports;
  const { spec, scheduledSince } = await new JobFiles(store).readDeployed();
  if (spec.schedule) {
    const due = nextTick(spec.schedule, new Date(Math.max(scheduledSince, await lastTick(store))));
    ports.emitMetrics({ MissedRuns: due && due.getTime() + GRACE_MS < Date.now() ? 1 : 0 });
  }
  // An execution that fails outright leaves the queue waiting.
  await startNextUpload(ports);
  await clearInbox(store);
  if (spec.retentionSeconds) await expireRuns(spec.retentionSeconds, ports);
}

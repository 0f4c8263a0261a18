import { nextTick } from '../../core/contracts/schedule';
import { emitMetrics } from '../log';
import { type Clock, dimensions, job } from './job';
import { clearInbox, expireRuns } from './retention';
import { lastTick } from './triggers';

/** Scheduler's own precision, its retries, and the time between our deploy step and the schedule's creation. */
const GRACE_MS = 15 * 60_000;

/** Runs hourly, on an EventBridge rule so that it does not fail together with the schedule that it watches. */
export async function keepHouse(clock: Clock): Promise<void> {
  const { spec, scheduledSince } = await job.readDeployed();
  if (spec.schedule) {
    const due = nextTick(spec.schedule, new Date(Math.max(scheduledSince, await lastTick())));
    emitMetrics(dimensions, { MissedRuns: due && due.getTime() + GRACE_MS < Date.now() ? 1 : 0 });
  }
  await clearInbox();
  if (spec.retentionSeconds) await expireRuns(spec.retentionSeconds, clock);
}

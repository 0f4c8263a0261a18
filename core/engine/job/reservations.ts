import type { GroupSpec } from '../../contracts/group';
import { GroupMonth, type Reservation } from '../../storage/group-month';
import { JOB_KEYS } from '../../storage/layout';
import { isLeased } from '../../storage/lease';
import type { Store } from '../../storage/store';
import { activeRun } from './lock';
import type { JobPorts } from './ports';

/** Gives the group back what the job's last round did not spend. Call it with the job's lock. */
export async function releaseReservation({ groupAccount, store }: JobPorts): Promise<void> {
  const reservation = await groupAccount?.findOpen();
  if (reservation && !(await areLanesBusy(store))) await groupAccount?.release(reservation);
}

/** The same for a run whose execution ended before it could. */
export async function releaseAbandoned(ports: JobPorts): Promise<void> {
  const reservation = await ports.groupAccount?.findOpen();
  if (!reservation || (await activeRun(ports)) === reservation.run || (await areLanesBusy(ports.store))) return;
  await ports.groupAccount?.release(reservation);
}

/** What a job had reserved when it left the group stays counted, but nobody waits for it. */
export async function releaseRemoved({ jobs }: GroupSpec, store: Store): Promise<void> {
  const isStale = ({ job, hasEnded }: Reservation): boolean => !hasEnded && !jobs.some(({ name }) => name === job);
  await new GroupMonth(store).update(async (record) => {
    const reservations = record.reservations.map((each) => (isStale(each) ? { ...each, hasEnded: true } : each));
    return record.reservations.some(isStale) ? { ...record, reservations } : undefined;
  });
}

/** A lane outlives an execution that was stopped, until it has stored the answers that were in flight. */
export async function areLanesBusy(store: Store): Promise<boolean> {
  const lanes = await store.folders(JOB_KEYS.laneLeases);
  return (await Promise.all(lanes.map((lane) => isLeased(store, JOB_KEYS.laneLease(lane))))).includes(true);
}

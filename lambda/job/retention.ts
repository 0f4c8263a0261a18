import { reusableAmong, splitRuns } from '../../core/engine/prepare/reuse-window';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { JOB_KEYS, PIPELINE_INBOX } from '../../core/storage/layout';
import { readRecord, writeRecord } from '../../core/storage/store';
import { type Clock, job, store } from './job';
import { activeRun } from './lock';
import { claimKey, occasionKey } from './triggers';

/** Markers named `<time>_<run>`, so that listing them gives the runs with the oldest content first. */
const AGES = 'ages/';
/** Names the newest run that has been trimmed. */
const TRIMMED = 'trimmed.json';
const TRIMMED_PER_RUN = 10;
/** Housekeeping comes hourly, so it removes what would expire before it comes again. */
const SWEEP_AHEAD_MS = 3_600_000;
/** A pipeline waits for a day at most, which is also the shortest retention. */
const INBOX_MS = 24 * 3_600_000 - SWEEP_AHEAD_MS;

export function noteAge(run: JobRun, time: number): Promise<void> {
  return store.write(`${AGES}${new Date(time).toISOString()}_${run.id}`, '');
}

export async function reusableFor(
  run: JobRun,
  { job: spec, input }: RunRequest,
): Promise<{ runs: string[]; boughtSince: number }> {
  return reusableAmong(await runsBesides(run), spec, input.fresh);
}

/** Drops the rows and copied answers of runs that no later run will look at. Their results and bought answers stay. */
export async function trimOldRuns(run: JobRun, { job: spec }: RunRequest): Promise<void> {
  const { older } = await splitRuns(await runsBesides(run), spec.reuseSeconds);
  const upTo = (await readRecord<{ version: 1; run: string }>(store, TRIMMED, 1))?.run ?? '';
  for (const old of older
    .filter(({ id }) => id > upTo)
    .reverse()
    .slice(0, TRIMMED_PER_RUN)) {
    await old.removeWorkingFiles();
    await writeRecord(store, TRIMMED, { version: 1, run: old.id });
  }
}

/** Removes what pipelines posted, whether or not a run came of it. A planned run has its own copy. */
export async function clearInbox(): Promise<void> {
  const cutoff = new Date(Date.now() - INBOX_MS).toISOString();
  for (const folder of await store.folders(PIPELINE_INBOX)) {
    if (folder < cutoff) await store.remove(`${PIPELINE_INBOX}${folder}/`);
  }
}

/** Removes every run that holds something older than the retention. */
export async function expireRuns(retentionSeconds: number, { shouldPause }: Clock): Promise<void> {
  const cutoff = Date.now() + SWEEP_AHEAD_MS - retentionSeconds * 1000;
  const active = await activeRun();
  for (const { key } of await store.list(AGES, 1000)) {
    const [time = '', id = ''] = key.slice(AGES.length).split('_');
    if (Date.parse(time) > cutoff || shouldPause()) return;
    if (id === active) continue;
    await removeRun(job.run(id));
    await store.remove(key);
  }
}

async function removeRun(run: JobRun): Promise<void> {
  const request = await run.findRequest();
  if (!request) return;
  const { inbox = {}, idempotencyKey, occasion } = request.input;
  if ((await job.findLatest())?.run === run.id) await store.remove(JOB_KEYS.latest);
  // A run that died may still owe its month what its lanes' records say.
  await job.monthAccount().settle(run.id);
  const places = [
    run.resultsPrefix(request),
    run.reportKey(),
    ...Object.values(inbox),
    ...(idempotencyKey ? [claimKey(idempotencyKey)] : []),
    ...(occasion ? [occasionKey(occasion)] : []),
  ];
  // The run's own folder goes last and its request after all else in it, as that says where the rest is.
  for (const folder of await store.folders(run.key())) places.push(run.key(`${folder}/`));
  for (const place of [...places, run.key()]) await store.remove(place);
}

async function runsBesides(run: JobRun): Promise<JobRun[]> {
  return (await job.runs()).filter(({ id }) => id !== run.id);
}

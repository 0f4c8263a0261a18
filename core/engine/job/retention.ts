import { Account } from '../../storage/account';
import { Catalog } from '../../storage/catalog';
import { JobFiles, JobRun } from '../../storage/job-files';
import { JOB_KEYS, PIPELINE_INBOX, parseAgeKey } from '../../storage/layout';
import { RunFiles } from '../../storage/run-files';
import { readRecord, type Store, writeRecord } from '../../storage/store';
import { countRecentRuns, type ReuseWindow } from '../prepare/reuse-window';
import { activeRun } from './lock';
import type { JobPorts } from './ports';

const TRIMMED_PER_RUN = 10;
/** Housekeeping comes hourly, so it removes what would expire before it comes again. */
const SWEEP_AHEAD_MS = 3_600_000;
/** A pipeline waits for a day at most, which is also the shortest retention. */
const INBOX_MS = 24 * 3_600_000 - SWEEP_AHEAD_MS;

/** Drops the rows and copied answers of runs that no later run will look at. Their results and bought answers stay. */
export async function trimOldRuns({ store, id }: JobRun, window: ReuseWindow): Promise<void> {
  const others = (await RunFiles.ids(store)).filter((other) => other !== id);
  const older = others.slice(await countRecentRuns(store, others, window));
  const upTo = (await readRecord<{ version: 1; run: string }>(store, JOB_KEYS.trimmed, 1))?.run ?? '';
  const untrimmed = older.filter((old) => old > upTo).reverse();
  for (const old of untrimmed.slice(0, TRIMMED_PER_RUN)) {
    await new RunFiles(store, old).removeWorkingFiles();
    await writeRecord(store, JOB_KEYS.trimmed, { version: 1, run: old });
  }
}

/** Removes what pipelines posted, whether or not a run came of it. A prepared run has its own copy. */
export async function clearInbox(store: Store): Promise<void> {
  const cutoff = new Date(Date.now() - INBOX_MS).toISOString();
  for (const folder of await store.folders(PIPELINE_INBOX)) {
    if (folder < cutoff) await store.remove(`${PIPELINE_INBOX}${folder}/`);
  }
}

/** Removes every run that holds something older than the retention. */
export async function expireRuns(retentionSeconds: number, ports: JobPorts): Promise<void> {
  const { store, timeLimit } = ports;
  const cutoff = Date.now() + SWEEP_AHEAD_MS - retentionSeconds * 1000;
  const active = await activeRun(ports);
  let hasRemoved = false;
  for (const { key } of await store.list(JOB_KEYS.ages, 1000)) {
    const { time, run } = parseAgeKey(key);
    if (time > cutoff || Date.now() > timeLimit.pauseAt) break;
    if (run === active) continue;
    await removeRun(new JobRun(store, run));
    await store.remove(key);
    hasRemoved = true;
  }
  if (hasRemoved) await (await Catalog.open(store)).save(await RunFiles.ids(store));
}

async function removeRun(run: JobRun): Promise<void> {
  const { store, keys, id } = run;
  const request = await run.findRequest();
  if (!request) return;
  const { inbox = {}, idempotencyKey, pipelineExecutionId } = request.input;
  if ((await new JobFiles(store).findLatest())?.run === id) await store.remove(JOB_KEYS.latest);
  // A run that died may still owe its month what its lanes' records say.
  await Account.ofMonth(store).settleIfOpenFor(id);
  const series = (await run.findPrepared())?.series;
  const places = [
    ...(series ? [JOB_KEYS.series(series)] : []),
    keys.results(request),
    keys.report(),
    ...Object.values(inbox),
    ...(idempotencyKey ? [JOB_KEYS.claim(idempotencyKey)] : []),
    ...(pipelineExecutionId ? [JOB_KEYS.pipelineStartTime(pipelineExecutionId)] : []),
  ];
  // The run's own folder goes last and its request after all else in it, as that says where the rest is.
  for (const folder of await store.folders(keys.root)) places.push(`${keys.root}${folder}/`);
  for (const place of [...places, keys.root]) await store.remove(place);
}

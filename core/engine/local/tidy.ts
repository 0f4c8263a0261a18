import { timeOfRun } from '../../contracts/run-id';
import { hasOpenBatches } from '../../storage/batch-files';
import { type PreparedRun, reusedRows } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import { type Store, unlessDamaged } from '../../storage/store';
import { settleAllSeries } from '../run/resume';

/** A run that began to send and never ended may only be suspended, and have answers to store when it wakes. */
const SUSPENDED_MS = 7 * 24 * 3_600_000;

/**
 * Reduces ended runs to the answers that they bought, the failures that later runs take over, and the ids and keys by
 * which a row can be forgotten. On this machine every earlier run is searched, so a mere repeat is not kept.
 */
export async function tidy(store: Store): Promise<void> {
  // Their run's files and account are needed to store their answers.
  if (await hasOpenBatches(store)) return;
  await settleAllSeries(store);
  const runs = (await RunFiles.ids(store)).map((id) => new RunFiles(store, id));
  for (const [index, files] of runs.entries()) {
    const folders = await store.folders(files.keys.root);
    if (folders.length > 0 && !folders.includes('rows') && !folders.includes('lanes')) continue;
    // Reading this first refuses to touch what a later release wrote.
    const prepared = await files.findPrepared().catch(unlessDamaged());
    if (await mayBeSuspended(files)) continue;
    const attempt = prepared?.rowFailuresAttempt;
    const hasFailures =
      attempt !== undefined && (await store.list(files.keys.folder(`failures/${attempt}`), 1)).length > 0;
    const isKept =
      folders.includes('answers') ||
      hasFailures ||
      (prepared && reusedRows(prepared) > 0 && !(await repeats(files, prepared, runs[index + 1])));
    if (!isKept) await store.remove(files.keys.root);
    else if (prepared) await files.removeWorkingFiles({ keepsFailures: hasFailures });
  }
}

async function mayBeSuspended({ store, keys, id }: RunFiles): Promise<boolean> {
  const [round, collected] = await Promise.all([
    store.read(keys.record('round')),
    store.read(keys.record('collected-1')),
  ]);
  return round !== undefined && !collected && timeOfRun(id) > Date.now() - SUSPENDED_MS;
}

/** Whether the run before it had the same requests under the same ids. */
async function repeats(files: RunFiles, prepared: PreparedRun, before: RunFiles | undefined): Promise<boolean> {
  const earlier = await before?.findPrepared().catch(unlessDamaged());
  if (!before || earlier?.fingerprint !== prepared.fingerprint || earlier.hasOwnIds !== prepared.hasOwnIds)
    return false;
  for (const chunk of prepared.chunks.keys()) {
    const [ids, earlierIds] = await Promise.all(
      [files, before].map(({ store, keys }) => store.read(keys.chunk('ids', chunk))),
    );
    if (!earlierIds || !ids?.equals(earlierIds)) return false;
  }
  return true;
}

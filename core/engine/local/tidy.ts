import { timeOfRun } from '../../contracts/run-id';
import { hasOpenBatches } from '../../storage/batch-files';
import type { PreparedRun } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import { type Store, unlessDamaged } from '../../storage/store';
import { settleAllSeries } from '../run/resume';

/** A run that began to send and never ended may only be suspended, and have answers to store when it wakes. */
const SUSPENDED_MS = 7 * 24 * 3_600_000;

/**
 * Reduces ended runs to the answers that they bought and the failures that later runs take over. On this machine
 * every earlier run is searched, so the state grows with what was paid for, not with how often it was reused.
 */
export async function tidy(store: Store): Promise<void> {
  // Their run's files and account are needed to store their answers.
  if (await hasOpenBatches(store)) return;
  await settleAllSeries(store);
  for (const id of await RunFiles.ids(store)) {
    const files = new RunFiles(store, id);
    const folders = await store.folders(files.keys.root);
    if (folders.length > 0 && !folders.includes('rows') && !folders.includes('lanes')) continue;
    // Reading this first refuses to touch what a later release wrote.
    const prepared = await files.findPrepared().catch(unlessDamaged());
    if (await mayBeSuspended(files)) continue;
    const attempt = prepared?.rowFailuresAttempt;
    const hasFailures =
      attempt !== undefined && (await store.list(files.keys.folder(`failures/${attempt}`), 1)).length > 0;
    if (!folders.includes('answers') && !hasFailures) await store.remove(files.keys.root);
    else if (prepared) await reduce(files, prepared, folders.includes('reused'), hasFailures ? attempt : undefined);
  }
}

async function mayBeSuspended({ store, keys, id }: RunFiles): Promise<boolean> {
  const [round, collected] = await Promise.all([
    store.read(keys.record('round')),
    store.read(keys.record('collected-1')),
  ]);
  return round !== undefined && !collected && timeOfRun(id) > Date.now() - SUSPENDED_MS;
}

async function reduce(
  files: RunFiles,
  { chunks }: PreparedRun,
  hasReused: boolean,
  failedAttempt?: number,
): Promise<void> {
  for (const chunk of hasReused ? chunks.keys() : []) {
    const failures = failedAttempt ? await files.readFailures(failedAttempt, chunk) : [];
    const keys = [...(await files.readAnswers('answers', chunk)), ...failures].map(({ key }) => key ?? '');
    await files.store.write(files.keys.chunk('keys', chunk), Buffer.from(keys.join(''), 'hex'));
  }
  await files.removeWorkingFiles({ keepsFailures: failedAttempt !== undefined });
}

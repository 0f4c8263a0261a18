import { hasOpenBatches } from '../../storage/batch-files';
import type { PreparedRun } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import { settleAllSeries } from '../run/resume';

/**
 * Reduces ended runs to the answers that they bought. On this machine every earlier run is searched,
 * so the state grows with what was paid for, not with how often it was reused.
 */
export async function tidy(store: Store): Promise<void> {
  // Their run's files and account are needed to store their answers.
  if (await hasOpenBatches(store)) return;
  await settleAllSeries(store);
  for (const id of await RunFiles.ids(store)) {
    const files = new RunFiles(store, id);
    // Reading this first refuses to touch what a later release wrote.
    const prepared = await files.findPrepared();
    const folders = await store.folders(files.keys.root);
    if (!folders.includes('answers')) await store.remove(files.keys.root);
    else if (prepared && folders.includes('rows')) await keepOnlyAnswers(files, prepared, folders.includes('reused'));
  }
}

async function keepOnlyAnswers(files: RunFiles, { chunks }: PreparedRun, hasReused: boolean): Promise<void> {
  for (const chunk of hasReused ? chunks.keys() : []) {
    const keys = (await files.readAnswers('answers', chunk)).map((answer) => answer.key);
    await files.store.write(files.keys.chunk('keys', chunk), Buffer.from(keys.join(''), 'hex'));
  }
  await files.removeWorkingFiles();
}

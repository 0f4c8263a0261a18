import { hasOpenBatches } from '../../storage/records/batches';
import type { Plan } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import { Series } from './series';

/**
 * Reduces ended runs to the answers that they bought. On this machine every earlier run is searched,
 * so the state grows with what was paid for, not with how often it was reused.
 */
export async function tidy(store: Store): Promise<void> {
  // Their run's plan and account are needed to store their answers.
  if (await hasOpenBatches(store)) return;
  await Series.settleAll(store);
  for (const run of await RunFiles.all(store)) {
    // Reading the plan first refuses to touch what a later release wrote.
    const plan = await run.findPlan();
    const folders = await store.folders(run.key());
    if (!folders.includes('answers')) await store.remove(run.key());
    else if (plan && folders.includes('rows')) await keepOnlyAnswers(run, plan, folders.includes('reused'));
  }
}

async function keepOnlyAnswers(run: RunFiles, { chunks }: Plan, hasReused: boolean): Promise<void> {
  for (const chunk of hasReused ? chunks.keys() : []) {
    const keys = (await run.readAnswers('answers', chunk)).map((answer) => answer.key);
    await run.store.write(run.chunkKey('keys', chunk), Buffer.from(keys.join(''), 'hex'));
  }
  await run.removeWorkingFiles();
}

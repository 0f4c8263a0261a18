import { UserError } from '../../errors';
import { collect } from '../../results/collect';
import { newTotals } from '../../results/totals';
import { findBatchRecord } from '../../storage/batch-files';
import type { Collected } from '../../storage/records/summary';
import type { RunFiles } from '../../storage/run-files';
import { writeRecord } from '../../storage/store';
import { settleOpenBatches } from '../batches/settle';
import type { Wait } from '../batches/timing';
import { shareWithDuplicates } from '../prepare/share';
import { asLane, batchPortsOf, mustPause, type NextStep, type Run, type RunPorts } from './run';

/** Writes the results, whatever happened to the run. */
export async function collectResults(run: Run, files: RunFiles, ports: RunPorts): Promise<NextStep> {
  const prepared = await files.findPrepared();
  // A run that ends before it knows its requests leaves an earlier run's batches alone.
  const wait = prepared && prepared.stage !== 'splitting' && (await cancelBatches(run, ports));
  if (wait) return { step: 'collect', ...wait };
  if (prepared?.stage !== 'ready') return { step: 'finish' };

  const { attempt } = run;
  const { format, onRows, part, onComplete } = ports.output;
  let collected = await files.findCollected(attempt);
  const shouldPause = (): boolean => mustPause(ports);
  const recordKey = files.keys.record(`collected-${attempt}`);
  if (prepared.duplicates && !collected?.parts.length) {
    const shared = await shareWithDuplicates(files, prepared, attempt, collected?.shared ?? 0, shouldPause);
    await writeRecord<Collected>(files.store, recordKey, {
      version: 1,
      chunk: 0,
      shared,
      totals: newTotals(),
      parts: [],
    });
    if (shared < prepared.chunks.length) return { step: 'collect' };
  }
  if (collected?.chunk !== prepared.chunks.length) {
    const { chunk: first = 0, parts = [] } = collected ?? {};
    const totals = { ...newTotals(), ...collected?.totals };
    const places = await part(first);
    const chunk = await collect(files, prepared, first, totals, { attempt, format, onRows, shouldPause, ...places });
    collected = { version: 1, chunk, totals, parts: [...parts, places.results.key] };
    await writeRecord(files.store, recordKey, collected);
  }
  if (collected.chunk < prepared.chunks.length) return { step: 'collect' };
  await onComplete?.(collected.parts);
  return { step: 'finish' };
}

/** If they cannot be ended, the results are still written, and the next run takes them up. */
async function cancelBatches({ id, spec }: Run, ports: RunPorts): Promise<Wait | undefined> {
  const record = await findBatchRecord(ports.store);
  const hasLostContact = record?.run === id && record.ending?.kind === 'failure';
  if (!record?.open.length || hasLostContact || ports.abandon?.aborted) return undefined;
  try {
    return await asLane(ports, 0, () => settleOpenBatches(ports.store, record, spec.endpoint, batchPortsOf(ports)));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    ports.onEvent?.({ kind: 'batchesLeftOpen', error });
    return undefined;
  }
}

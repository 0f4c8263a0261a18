import { UserError } from '../errors';
import type { Dataset } from './dataset';
import { LIMITS, sizeInWords } from './limits';
import { readDataset } from './read';

/** Throws if files of this many bytes are too large for a variable. */
export function checkVariableSize(bytes: number): void {
  if (bytes <= LIMITS.rowBytes) return;
  throw new UserError(`It is over ${sizeInWords(LIMITS.rowBytes)}, which no prompt holds; make it a dataset instead`);
}

/** A job's results as the variable of `latestResultsOf`. */
export async function resultsVariable(dataset: Dataset, run: string, scheduledTime: string): Promise<object> {
  checkVariableSize(dataset.files.reduce((sum, { size }) => sum + size, 0));
  const rows: unknown[] = [];
  const isCompressed = /\.(gz|parquet)$/.test(dataset.files[0]?.name ?? '');
  let bytes = 0;
  for await (const batch of readDataset(dataset.files, dataset)) {
    const values = batch.flatMap((row) => ('values' in row ? row.values : []));
    if (isCompressed) bytes += Buffer.byteLength(JSON.stringify(values));
    checkVariableSize(bytes);
    for (const row of values) rows.push(row);
  }
  return { run, scheduled_time: scheduledTime, rows };
}

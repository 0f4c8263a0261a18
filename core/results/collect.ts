import { pMapIterable } from 'p-map';
import type { ResultFormat } from '../contracts/run';
import type { PreparedRun } from '../storage/records/prepared';
import type { Totals } from '../storage/records/summary';
import type { RunFiles } from '../storage/run-files';
import { type Place, resultFile } from './result-file';
import { type CollectedRow, chunkResults } from './row-results';
import { addRow } from './totals';

/** Few enough for their text to be garbage before the collector has moved it. */
const ROWS_AT_ONCE = 100;

export interface CollectOptions {
  readonly attempt: number;
  readonly format: ResultFormat;
  readonly results?: Place;
  /** Gets the rows that failed or missed the gate, and is written only if there are any. */
  readonly failed?: Place;
  shouldPause?(): boolean;
  /** Sees all the rows, some at a time. */
  onRows?(rows: CollectedRow[]): Promise<void> | void;
}

/** Writes the results from `firstChunk` on as one file, and adds them to `totals`. Returns the chunk to go on from. */
export async function collect(
  run: RunFiles,
  prepared: PreparedRun,
  firstChunk: number,
  totals: Totals,
  options: CollectOptions,
): Promise<number> {
  const results = options.results && (await resultFile(options.results, options.format, prepared.shape));
  const failed = options.failed && (await resultFile(options.failed, options.format, prepared.shape, true));
  const chunks = [...prepared.chunks.keys()].slice(firstChunk);
  const read = (chunk: number) => chunkResults(run, prepared, options.attempt, chunk);
  let next = firstChunk;
  try {
    results?.open();
    for await (const { lines, resultOf } of pMapIterable(chunks, read, { concurrency: 2 })) {
      for (let start = 0; start < lines.length; start += ROWS_AT_ONCE) {
        const rows = lines.slice(start, start + ROWS_AT_ONCE).map((_, offset) => resultOf(start + offset));
        for (const row of rows) addRow(totals, row);
        await results?.write(rows);
        await failed?.write(
          rows.flatMap((row, offset) =>
            row.status === 'failed' || row.unmet?.length ? { ...row, input: lines[start + offset]?.input } : [],
          ),
        );
        await options.onRows?.(rows);
      }
      next++;
      if (options.shouldPause?.()) break;
    }
    await Promise.all([results?.close(), failed?.close()]);
  } catch (error) {
    await Promise.all([results?.discard(), failed?.discard()]);
    throw error;
  }
  return next;
}

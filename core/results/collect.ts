import { pMapIterable } from 'p-map';
import type { ResultFormat } from '../contracts/run';
import type { PreparedRun } from '../storage/records/prepared';
import type { Totals } from '../storage/records/summary';
import type { RunFiles } from '../storage/run-files';
import type { Store } from '../storage/store';
import { StreamedObject } from '../storage/streamed-object';
import { type CollectedRow, chunkResults } from './row-results';
import { addRow } from './totals';
import { resultWriter } from './writers';

/** Few enough for their text to be garbage before the collector has moved it. */
const ROWS_AT_ONCE = 100;

export interface Place {
  readonly store: Store;
  readonly key: string;
}

export interface CollectOptions {
  readonly attempt: number;
  readonly format: ResultFormat;
  readonly results: Place;
  /** Gets the rows that failed or missed the gate, and is written only if there are any. */
  readonly failed: Place;
  shouldPause(): boolean;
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
  const { header, line } = resultWriter(options.format, prepared.shape);
  const results = new StreamedObject(options.results.store, options.results.key, header);
  const failed = new StreamedObject(options.failed.store, options.failed.key, header);
  const chunks = [...prepared.chunks.keys()].slice(firstChunk);
  const read = (chunk: number) => chunkResults(run, prepared, options.attempt, chunk);
  const write = async (rows: CollectedRow[]): Promise<void> => {
    for (const row of rows) addRow(totals, row);
    await results.write(rows.map(line).join(''));
    await failed.write(
      rows
        .filter((row) => row.status === 'failed' || row.unmet?.length)
        .map(line)
        .join(''),
    );
    await options.onRows?.(rows);
  };
  let next = firstChunk;
  try {
    results.open();
    for await (const { lines, resultOf } of pMapIterable(chunks, read, { concurrency: 2 })) {
      for (let start = 0; start < lines.length; start += ROWS_AT_ONCE) {
        await write(lines.slice(start, start + ROWS_AT_ONCE).map((_, offset) => resultOf(start + offset)));
      }
      next++;
      if (options.shouldPause()) break;
    }
  } catch (error) {
    await Promise.all([results.discard(), failed.discard()]);
    throw error;
  }
  await Promise.all([results.close(), failed.close()]);
  return next;
}

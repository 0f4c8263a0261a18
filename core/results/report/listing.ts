import { pMapIterable } from 'p-map';
import type { RowLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';
import { type CollectedRow, chunkResults } from '../row-results';

/** A run with no more rows than this is listed whole. */
const MAX_WHOLE = 20_000;
const SAMPLED_ROWS = 600;
/** A chunk is read whole, however few of its rows are wanted, so their number decides what a sample costs. */
const SAMPLED_CHUNKS = 3;
/** Failures may be spread over thousands of chunks, and a job's last step must not run out of time. */
const MAX_READING_MS = 120_000;
const GOLDEN_RATIO = 0.618033988749895;

export interface ListedRow {
  readonly result: CollectedRow;
  readonly line: RowLine;
}

/** The rows for the table, in order and a chunk at a time: all of them, or a sample and those at `wanted`. */
export async function* listRows(
  run: RunFiles,
  prepared: PreparedRun,
  attempt: number,
  wanted: number[],
): AsyncIterable<ListedRow[]> {
  const read = async ({ chunk, places }: Selection): Promise<ListedRow[]> => {
    const { lines, resultOf } = await chunkResults(run, prepared, attempt, chunk);
    return places.map((place) => ({ result: resultOf(place), line: lines[place] as RowLine }));
  };
  const deadline = Date.now() + MAX_READING_MS;
  for await (const rows of pMapIterable(select(prepared, wanted), read, { concurrency: 2 })) {
    yield rows;
    if (Date.now() > deadline) return;
  }
}

interface Selection {
  readonly chunk: number;
  readonly places: number[];
}

function* select({ rows, chunks }: PreparedRun, wanted: number[]): Iterable<Selection> {
  const sampled = spreadOver(chunks.length, rows <= MAX_WHOLE ? chunks.length : SAMPLED_CHUNKS);
  const rowsInThem = sampled.reduce((sum, chunk) => sum + (chunks[chunk]?.rows ?? 0), 0);
  const share = rows <= MAX_WHOLE ? 1 : SAMPLED_ROWS / rowsInThem;
  let start = 0;
  for (const [chunk, { rows: count }] of chunks.entries()) {
    const own = wanted.filter((row) => row >= start && row < start + count).map((row) => row - start);
    const places = [...new Set([...(sampled.includes(chunk) ? scattered(count, share) : []), ...own])];
    if (places.length > 0) yield { chunk, places: places.sort((a, b) => a - b) };
    start += count;
  }
}

/** At most `wanted` evenly spaced places below `count`, with the first and the last. */
function spreadOver(count: number, wanted: number): number[] {
  const length = Math.min(count, wanted);
  return Array.from({ length }, (_, index) => Math.round((index * (count - 1)) / Math.max(1, length - 1)));
}

/** A share of the places below `count`. Every nth would miss whatever the dataset repeats at that step. */
function scattered(count: number, share: number): number[] {
  return [...Array(count).keys()].filter((place) => (place * GOLDEN_RATIO) % 1 < share);
}

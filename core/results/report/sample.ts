import pMap from 'p-map';
import type { CompletionMessage } from '../../providers/replies/answer';
import type { RowLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Summary } from '../../storage/records/summary';
import type { RunFiles } from '../../storage/run-files';
import { type CollectedRow, chunkResults } from '../row-results';

/** A run with no more rows than this is shown whole. */
const MAX_WHOLE = 2000;
const TYPICAL_ROWS = 600;
const FAILED_ROWS_PER_CHUNK = 20;
/** A chunk is read whole, however few of its rows are wanted, so their number decides what a page costs. */
const CHUNKS = { share: 1 / 4, min: 3, max: 12 };
const GOLDEN_RATIO = 0.618033988749895;

export interface SampledRow {
  readonly result: CollectedRow;
  /** Whether it was picked without regard to its outcome, and so may stand for other rows. */
  readonly isTypical: boolean;
  readonly messages: CompletionMessage[];
}

export function sampleSize(rows: number): number {
  return rows <= MAX_WHOLE ? rows : TYPICAL_ROWS;
}

/** Rows from all over the run, in order, and among them some that went wrong. */
export async function sampleRows<Kept>(
  run: RunFiles,
  prepared: PreparedRun,
  summary: Summary,
  attempt: number,
  /** Reduces a row to what the page needs, so that long answers do not pile up in memory. */
  keep: (row: SampledRow) => Kept,
): Promise<Kept[]> {
  const isWhole = prepared.rows <= MAX_WHOLE;
  const count = prepared.chunks.length;
  const wanted = Math.min(CHUNKS.max, Math.max(CHUNKS.min, Math.round(count * CHUNKS.share)));
  const typicalChunks = spreadOver(count, isWhole ? count : wanted);
  const rowsInThem = typicalChunks.reduce((sum, chunk) => sum + (prepared.chunks[chunk]?.rows ?? 0), 0);
  const share = sampleSize(prepared.rows) / rowsInThem;
  const examples = [...summary.rejections, ...summary.errors.flatMap((group) => group.examples)];
  const exampleIds = new Set(examples.map(({ id }) => id));

  const sampleChunk = async (chunk: number): Promise<Kept[]> => {
    const { lines, failed, resultOf } = await chunkResults(run, prepared, attempt, chunk);
    const typical = new Set(typicalChunks.includes(chunk) ? scattered(lines.length, share) : []);
    const named = exampleIds.size > 0 ? placesOf(exampleIds, lines) : [];
    const places = [...new Set([...typical, ...failed.slice(0, FAILED_ROWS_PER_CHUNK), ...named])].sort(
      (a, b) => a - b,
    );
    return places.map((place) =>
      keep({
        result: resultOf(place),
        isTypical: typical.has(place),
        messages: messagesOf(prepared, lines[place] as RowLine),
      }),
    );
  };

  const failing = (await run.store.folders(run.keys.folder(`failures/${attempt}`))).map(Number);
  const oneFailing = failing.some((chunk) => typicalChunks.includes(chunk)) ? [] : failing.slice(0, 1);
  const chunks = [...typicalChunks, ...oneFailing].sort((a, b) => a - b);
  return (await pMap(chunks, sampleChunk, { concurrency: 2 })).flat();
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

function placesOf(ids: Set<string>, lines: RowLine[]): number[] {
  return lines.flatMap(({ facts }, place) => (ids.has(facts.id) ? [place] : [])).slice(0, ids.size);
}

function messagesOf({ shared }: PreparedRun, { request }: RowLine): CompletionMessage[] {
  return request ? (JSON.parse(request).messages ?? shared.messages) : [];
}

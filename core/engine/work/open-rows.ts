import { priceKey } from '../../providers/prices/worst-case';
import type { ChatRequest } from '../../request/schema';
import { byRow, type OpenRow } from '../../storage/lines';
import type { Chunk, PreparedRun } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { type Quoter, quoter } from '../executor/charges';
import { RunningTask } from '../executor/running-task';
import { askOnce, type Task } from '../tasks/task';

/** The task that gets one row its answer. */
export class RowTask extends RunningTask {
  public constructor(
    task: Task,
    public readonly row: OpenRow,
  ) {
    super(task);
    if (row.history) this.replay(row.history);
  }
}

export async function readOpenRows(
  files: RunFiles,
  prepared: PreparedRun,
  { attempt, lanes }: Pick<Round, 'attempt' | 'lanes'>,
  lane: number,
  chunk: number,
): Promise<OpenRow[]> {
  const { rows: count, reused } = prepared.chunks[chunk] as Chunk;
  if (reused === count) return [];
  const [lines, tries, ...answers] = await Promise.all([
    files.readRows(chunk),
    files.readFailures(attempt, chunk),
    reused > 0 ? files.readAnswers('reused', chunk) : [],
    files.readAnswers('answers', chunk),
  ]);
  const closed = new Set([...answers.flat(), ...tries.filter(({ next }) => !next)].map(({ row }) => row));
  const histories = byRow(tries);
  // Adding the chunk's number spreads the rows evenly even where a chunk has fewer than there are lanes.
  return lines.flatMap((line, row) =>
    (row + chunk) % lanes === lane && !closed.has(row) && !(prepared.unreadable > 0 && line.request === '')
      ? [{ chunk, row, line, history: histories[row] }]
      : [],
  );
}

export function rowTaskMaker({ shared }: PreparedRun): (row: OpenRow) => RowTask {
  const sharedBytes = Buffer.byteLength(JSON.stringify(shared));
  return (row) => {
    const own = row.line.request;
    const request: ChatRequest = Object.assign(JSON.parse(own), shared);
    return new RowTask(askOnce({ request, bytes: sharedBytes + Buffer.byteLength(own) }), row);
  };
}

/** Quotes calls at the prices that were recorded when the run was prepared. */
export function quoterOf(prepared: PreparedRun, kind: 'prices' | 'batchPrices' = 'prices'): Quoter {
  return quoter(({ request }) => prepared[kind]?.[priceKey(request)] ?? undefined, prepared.spec.maxInputTokens);
}

import type { Price } from '../../providers/prices/rates';
import type { Surcharge } from '../../providers/prices/spend';
import { priceKey } from '../../providers/prices/worst-case';
import { attachedBytes } from '../../request/media';
import type { ChatRequest } from '../../request/schema';
import { EARLIER_RUNS } from '../../storage/layout';
import { byRow, type OpenRow, type RowLine } from '../../storage/lines';
import type { Chunk, PreparedRun } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { Quoter } from '../executor/charges';
import { RunningTask } from '../executor/running-task';
import { answerTask } from '../tasks/answer';
import type { Call, Task } from '../tasks/task';

/** The task that gets one row its answer. */
export class RowTask extends RunningTask {
  public constructor(
    task: Task,
    public readonly row: OpenRow,
  ) {
    super(task);
    this.hasFailedBefore = row.failedRuns !== undefined;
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
  const [lines, earlier, tries, ...answers] = await Promise.all([
    files.readRows(chunk),
    prepared.failedBefore ? files.readFailures(EARLIER_RUNS, chunk) : [],
    files.readFailures(attempt, chunk),
    reused > 0 ? files.readAnswers('reused', chunk) : [],
    files.readAnswers('answers', chunk),
  ]);
  const closed = new Set(
    [...answers.flat(), ...[...earlier, ...tries].filter(({ next }) => !next)].map(({ row }) => row),
  );
  const [histories, failedBefore] = [byRow(tries), byRow(earlier)];
  const needsCall = (line: RowLine): boolean =>
    !(prepared.unreadable > 0 && line.request === '') && !(prepared.duplicates && line.facts.isDuplicate);
  // Adding the chunk's number spreads the rows evenly even where a chunk has fewer than there are lanes.
  return lines.flatMap((line, row) =>
    (row + chunk) % lanes === lane && !closed.has(row) && needsCall(line)
      ? [{ chunk, row, line, history: histories[row], failedRuns: failedBefore[row]?.[0]?.failedRuns }]
      : [],
  );
}

export function rowTaskMaker({ shared, spec }: PreparedRun): (row: OpenRow) => RowTask {
  const sharedBytes = Buffer.byteLength(JSON.stringify(shared));
  return (row) => {
    const own = row.line.request;
    const request: ChatRequest = Object.assign(JSON.parse(own), shared);
    const bytes = sharedBytes + Buffer.byteLength(own) + attachedBytes(request);
    return new RowTask(answerTask({ request, bytes }, spec), row);
  };
}

/** Quotes calls at the prices that were recorded when the run was prepared. */
export function quoterOf(prepared: PreparedRun, kind: 'prices' | 'batchPrices', surcharge?: Surcharge): Quoter {
  const priceFor = ({ request, fallback }: Call): Price | undefined =>
    (fallback === undefined ? prepared[kind] : prepared.fallbackPrices?.[fallback])?.[priceKey(request)] ?? undefined;
  return new Quoter(priceFor, prepared.spec.maxInputTokens, surcharge);
}

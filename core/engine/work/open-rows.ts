import type { Price } from '../../providers/prices/rates';
import type { Surcharge } from '../../providers/prices/spend';
import { priceKey } from '../../providers/prices/worst-case';
import { attachedBytes } from '../../request/media';
import type { ChatRequest } from '../../request/schema';
import { EARLIER_RUNS } from '../../storage/layout';
import { byRow, type FailedTry, isFinal, type OpenRow, type RowLine } from '../../storage/lines';
import type { Chunk, PreparedRun } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { Quoter } from '../executor/charges';
import { RunningTask } from '../executor/running-task';
import { mixed } from '../prepare/sample';
import { answerTask } from '../tasks/answer';
import { fromCheaper, inPacks, withSavings } from '../tasks/savings';
import type { Call, Task } from '../tasks/task';
import { openTrials, sampledRows, trialOf } from './sampled-rows';

/** The task that gets one row its answer. */
export class RowTask extends RunningTask {
  public constructor(
    task: Task,
    public readonly row: OpenRow,
  ) {
    super(task);
    this.failedBefore = row.earlier?.code;
    if (row.history) this.replay(row.history);
  }

  public get members(): RowTask[] {
    return [this];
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
  const sample = prepared.savings?.sample;
  const sampled = sample && new Set(sampledRows(prepared, chunk));
  if (reused === count || sampled?.size === 0) return [];
  const [lines, earlier, tries, ...answers] = await Promise.all([
    files.readRows(chunk),
    prepared.failedBefore ? files.readFailures(EARLIER_RUNS, chunk) : [],
    files.readFailures(attempt, chunk),
    reused > 0 ? files.readAnswers('reused', chunk) : [],
    files.readAnswers('answers', chunk),
  ]);
  const closed = new Set([...answers.flat(), ...[...earlier, ...tries].filter(isFinal)].map(({ row }) => row));
  const [histories, failedBefore] = [byRow(tries), byRow(earlier)];
  const needsCall = (line: RowLine): boolean =>
    !((prepared.unreadable || prepared.forgotten) && line.request === '') &&
    !(prepared.duplicates && line.facts.isDuplicate);
  const openRow = (
    row: number,
    line: RowLine,
    { trial, isUnsure }: Pick<OpenRow, 'trial' | 'isUnsure'> = {},
  ): OpenRow => {
    const history = histories[row]?.filter((tried) => tried.trial === trial);
    return { chunk, row, line, trial, isUnsure, history, earlier: earlierFailure(failedBefore[row]?.[0]) };
  };
  const rows = lines.flatMap((line, row) => {
    // Adding the chunk's number spreads the rows evenly even where a chunk has fewer than there are lanes.
    if ((row + chunk) % lanes !== lane || sampled?.has(row) === false || !needsCall(line)) return [];
    const trials = sample ? openTrials(sample, histories[row]) : [];
    if (closed.has(row) && trials.length === 0) return [];
    // With savings, a row may wait for its pack while many chunks go by.
    const own = prepared.savings ? line.copy() : line;
    if (!sample) return openRow(row, own);
    return [...(closed.has(row) ? [] : [{}]), ...trials].map((trial) => openRow(row, own, trial));
  });
  return prepared.savings ? rows.sort((a, b) => positionOf(prepared, a) - positionOf(prepared, b)) : rows;
}

/** Orders a chunk's rows. With savings they are shuffled, so that a sorted file's packs are like its sample's. */
export function positionOf({ savings }: PreparedRun, { row }: OpenRow): number {
  return savings ? mixed(row) : row;
}

function earlierFailure(failedTry: FailedTry | undefined): OpenRow['earlier'] {
  return failedTry && { code: failedTry.failure.code, failedRuns: failedTry.failedRuns ?? 0 };
}

export function plainCallMaker({ shared }: PreparedRun): (line: RowLine) => Call {
  const sharedBytes = Buffer.byteLength(JSON.stringify(shared));
  return ({ request: own }) => {
    const request: ChatRequest = Object.assign(JSON.parse(own), shared);
    return { request, bytes: sharedBytes + Buffer.byteLength(own) + attachedBytes(request) };
  };
}

export function rowTaskMaker(prepared: PreparedRun): (row: OpenRow) => RowTask {
  const { spec, savings } = prepared;
  const callFor = plainCallMaker(prepared);
  const ask = (call: Call): Task => answerTask(call, spec);
  const cheaper = { model: spec.savings?.cheaper?.model ?? '', logprobs: savings?.hasLogprobs || undefined };
  const way = savings?.decision?.way;
  const taskFor = (call: Call, row: OpenRow): Task => {
    if (way) return withSavings(call, way, cheaper, ask);
    const trial = savings?.sample && trialOf(savings.sample, row);
    if (!trial) return ask(call);
    // The first sample only looks for sizes that work, and splitting would pay for each smaller one.
    const sizes = { largest: trial.size, smallest: savings?.sample?.number === 0 ? trial.size : undefined };
    return trial.isCheaper ? fromCheaper(call, cheaper, sizes, 0) : inPacks(call, sizes);
  };
  return (row) => new RowTask(taskFor(callFor(row.line), row), row);
}

/** Quotes calls at the prices that were recorded when the run was prepared. */
export function quoterOf(prepared: PreparedRun, kind: 'prices' | 'batchPrices', surcharge?: Surcharge): Quoter {
  const pricesFor = ({ fallback, isCheaper }: Call): PreparedRun['prices'] | undefined => {
    if (fallback !== undefined) return prepared.fallbackPrices?.[fallback];
    return isCheaper && kind === 'prices' ? prepared.cheaperPrices : prepared[kind];
  };
  const priceFor = (call: Call): Price | undefined => pricesFor(call)?.[priceKey(call.request)] ?? undefined;
  return new Quoter(priceFor, prepared.spec.maxInputTokens, surcharge);
}

import { toleratedRows } from '../../contracts/run';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Ending, Round } from '../../storage/records/round';
import { type Counts, countsSince, sumCounts, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { Breaker } from '../executor/breaker';
import { Executor, type ExecutorOptions } from '../executor/executor';
import type { CallPorts, TaskSource } from '../executor/ports';
import { Checkpoints } from './checkpoints';
import { quoterOf, type RowTask, readOpenRows, rowTaskMaker } from './open-rows';
import { RowQueue } from './row-queue';
import { WorkerState } from './worker-state';

const IMMEDIATE_RETRIES = 2;

export interface LaneOptions extends Pick<ExecutorOptions, 'maxInFlight' | 'pauseAt' | 'isWaitingBilled'> {
  /** Asked at each checkpoint. */
  shouldStop(): Promise<boolean>;
  /** Told at each checkpoint, with what has been added since the last. */
  onCheckpoint(tally: Tally, added: Counts): void;
}

/** Gives one lane's rows to an executor, and stores what comes back, until they are done or something ends it. */
export async function workLane(
  files: RunFiles,
  prepared: PreparedRun,
  round: Round,
  lane: number,
  { shouldStop, onCheckpoint, ...options }: LaneOptions,
  ports: CallPorts,
): Promise<Ending> {
  const { endpoint, timeoutSeconds, limits, tolerance } = prepared.spec;
  const earlier = await files.findLane(round.number, lane);
  const worker = new WorkerState(files, round, lane, earlier);
  const { tally, budget } = worker;
  const breaker = new Breaker(round.hasAnswers || tally.answered > 0, toleratedRows(tolerance, prepared.rows));
  const taskFor = rowTaskMaker(prepared);

  const source: TaskSource<RowTask> = {
    get isDone() {
      return rows.isDone;
    },
    next() {
      const row = rows.take();
      return row && taskFor(row);
    },
    onTry(task, tried) {
      worker.record(task, tried);
      if (tried.next === 'done') rows.finish(task.row);
    },
    isBehind: (now) => checkpoints.isBehind(now),
    raiseCeiling: () => checkpoints.saveSoon(),
  };
  const calling = { endpoint, timeoutMs: timeoutSeconds * 1000, immediateRetries: IMMEDIATE_RETRIES, breaker };
  const pacing = { limits, lanes: round.lanes, pacers: earlier?.pacers };
  const executor = new Executor(
    source,
    { ...options, ...calling, ...pacing, budget, quote: quoterOf(prepared) },
    ports,
  );
  const read = (chunk: number) => readOpenRows(files, prepared, round, lane, chunk);
  const rows: RowQueue = new RowQueue(earlier?.chunk ?? 0, prepared.chunks.length, read, executor.wake);

  let reported = sumCounts([tally]);
  const save = async (ending?: Ending): Promise<void> => {
    const { pacers } = executor;
    tally.quota = pacers[0]?.[1].quota;
    tally.retrying = breaker.suspect?.summary;
    const memories = Object.fromEntries(pacers.map(([name, pacer]) => [name, pacer.memory()]));
    await worker.checkpoint({ chunk: rows.firstOpenChunk, pacers: { ...earlier?.pacers, ...memories }, ending });
    onCheckpoint(tally, countsSince(reported, tally));
    reported = sumCounts([tally]);
    if (!ending && (await shouldStop())) executor.end({ kind: 'stopped' });
  };
  const checkpoints: Checkpoints = new Checkpoints(save, executor.wake);

  // After an error, the lane is taken up again from its checkpoint.
  let ending: Ending = { kind: 'paused', waitSeconds: 0 };
  try {
    ending = await executor.run();
    return ending;
  } finally {
    await checkpoints.close(ending);
  }
}

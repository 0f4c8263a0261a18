import { toleratedRows } from '../../contracts/run';
import type { Outcome } from '../../providers/client';
import { describeFailure, type Failure } from '../../providers/replies/failures';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Ending, Round } from '../../storage/records/round';
import { type Counts, countsSince, sumCounts, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { Breaker } from '../executor/breaker';
import { Executor, type ExecutorOptions } from '../executor/executor';
import type { CallPorts, TaskSource } from '../executor/ports';
import { Checkpoints } from './checkpoints';
import { LaneTasks } from './lane-tasks';
import { quoterOf, readOpenRows } from './open-rows';
import type { WorkTask } from './pack-task';
import { RowQueue } from './row-queue';
import { WorkerState } from './worker-state';

const IMMEDIATE_RETRIES = 2;
/** A lane that is throttled for this long with no answer fails its run, which can be resumed. */
const MAX_THROTTLED_MINUTES = 60;
const STALLED_MS = 60_000;

export interface LaneOptions extends Pick<ExecutorOptions, 'maxInFlight' | 'pauseAt' | 'isWaitingBilled'> {
  /** Asked at each checkpoint. */
  shouldStop(): Promise<boolean>;
  /** Told at each checkpoint, with what has been added since the last. */
  onCheckpoint(tally: Tally, added: Counts): void;
  /** Told when a checkpoint first fails. Nothing is sent until one succeeds. */
  onStoreError(error: Error): void;
}

/** Gives one lane's rows to an executor, and stores what comes back, until they are done or something ends it. */
export async function workLane(
  files: RunFiles,
  prepared: PreparedRun,
  round: Round,
  lane: number,
  { shouldStop, onCheckpoint, onStoreError, ...options }: LaneOptions,
  ports: CallPorts,
): Promise<Ending> {
  const { spec } = prepared;
  const { timeoutSeconds, limits, tolerance } = spec;
  const earlier = await files.findLane(round.number, lane);
  const worker = new WorkerState(files, prepared, round, lane, earlier);
  const { tally, budget } = worker;
  const breaker = new Breaker(round.hasAnswers || tally.answered > 0, toleratedRows(tolerance, prepared.rows));

  const source: TaskSource<WorkTask> = {
    get isDone() {
      return rows.isDone;
    },
    next: () => tasks.next(),
    farAhead: () => tasks.farAhead(),
    onTry(task, tried) {
      worker.record(task, tried);
      if (tried.next === 'done') tasks.finish(task);
      const failure = trackThrottling(tally, tried.outcome);
      if (failure) executor.end({ kind: 'failure', failure });
    },
    isBehind: (now) => checkpoints.isBehind(now),
    raiseCeiling: () => checkpoints.saveSoon(),
  };
  const quoter = quoterOf(prepared, 'prices', earlier?.surcharge ?? round.surcharge);
  const calling = { spec, timeoutMs: () => timeoutSeconds * 1000, immediateRetries: IMMEDIATE_RETRIES, breaker };
  const pacing = { limits, lanes: round.lanes, pacers: earlier?.pacers };
  const spending = { budget, quoter, isChecked: tally.answered > tally.byFallback };
  const executor: Executor<WorkTask> = new Executor(source, { ...options, ...calling, ...pacing, ...spending }, ports);
  const read = (chunk: number) => readOpenRows(files, prepared, round, lane, chunk);
  const rows: RowQueue = new RowQueue(earlier?.chunk ?? 0, prepared.chunks.length, read, executor.wake);
  const tasks: LaneTasks = new LaneTasks(prepared, rows);

  let reported = sumCounts([tally]);
  const save = async (ending?: Ending): Promise<void> => {
    const queues = [...executor.queues];
    tally.quota = queues[0]?.[1].pacer.quota;
    tally.retrying = breaker.suspect?.summary;
    const pacers = {
      ...earlier?.pacers,
      ...Object.fromEntries(queues.map(([name, { pacer }]) => [name, pacer.memory()])),
    };
    // A pacer that has only been refused for a while knows no pace that is worth handing on.
    const isStalled = Date.now() - (tally.throttling?.since ?? Date.now()) > STALLED_MS;
    await worker.checkpoint({
      chunk: rows.firstOpenChunk,
      pacers: isStalled ? undefined : pacers,
      surcharge: quoter.surcharge,
      ending,
    });
    onCheckpoint(tally, countsSince(reported, tally));
    reported = sumCounts([tally]);
    if (!ending && (await shouldStop())) executor.end({ kind: 'stopped' });
  };
  const checkpoints: Checkpoints = new Checkpoints(save, executor.wake, onStoreError);

  // After an error, the lane is taken up again from its checkpoint.
  let ending: Ending = { kind: 'paused', waitSeconds: 0 };
  try {
    ending = await executor.run();
    return ending;
  } finally {
    await checkpoints.close(ending);
  }
}

/** Records for how long the lane has only been throttled. Returns a failure once that is, or is bound to be, too long. */
function trackThrottling(tally: Tally, { failure, usage }: Outcome): Failure | undefined {
  if (!failure || usage) tally.throttling = undefined;
  if (failure?.code !== 'throttled') return undefined;
  const now = Date.now();
  const { since = now } = tally.throttling ?? {};
  const { retryAfterMs = 0 } = failure;
  tally.throttling = {
    since,
    retryAt: retryAfterMs > 0 ? now + retryAfterMs : undefined,
    message: describeFailure(failure),
  };
  if (now + retryAfterMs - since <= MAX_THROTTLED_MINUTES * 60_000) return undefined;
  const wait = retryAfterMs > 60_000 ? `It asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s, and a` : 'A';
  return {
    ...failure,
    summary: `${failure.summary}. ${wait} run waits ${MAX_THROTTLED_MINUTES} minutes at most for an answer`,
  };
}

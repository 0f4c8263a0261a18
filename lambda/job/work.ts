import { readSecret } from '../../core/aws/secrets';
import type { LaneCursor } from '../../core/contracts/steps';
import { workLane } from '../../core/engine/work/lane';
import type { JobRun } from '../../core/storage/job-files';
import { withLease } from '../../core/storage/lease';
import { isPriced, type Plan } from '../../core/storage/records/prepared';
import type { Ending, LaneRecord, Round } from '../../core/storage/records/round';
import { type Counts, sumCounts } from '../../core/storage/records/tally';
import { readRecord } from '../../core/storage/store';
import { emitMetrics, log } from '../log';
import { type Clock, dimensions, job, store } from './job';
import { laneLease } from './turn';

/** Lambda allows 1,024 file descriptors, and S3's connections and the runtime need some. */
const MAX_IN_FLIGHT = 850;
/** A long wait is taken in pieces, so that a stop is noticed. */
const MAX_WAIT_SECONDS = 300;
/** Keeps a lane's execution within its 25,000 history events; the plan step then opens another round. */
const MAX_CALLS = 1500;
const METRICS_INTERVAL_MS = 60_000;

/** One turn of one lane. */
export async function work(cursor: LaneCursor, clock: Clock): Promise<LaneCursor> {
  const run = job.run(cursor.run);
  const round = (await run.findRound()) as Round;
  const shouldStop = async (): Promise<boolean> =>
    (await Promise.all([run.isStopRequested(round.attempt), job.lock.isTakenOver(cursor.turn)])).includes(true);
  const after = (again: boolean, notBefore = 0): LaneCursor => ({
    ...cursor,
    again: again && cursor.calls < MAX_CALLS && Date.now() < endOfMonth(round),
    calls: cursor.calls + 1,
    notBefore,
    waitSeconds: Math.max(0, Math.min(MAX_WAIT_SECONDS, Math.ceil((notBefore - Date.now()) / 1000))),
  });

  if (Date.now() < (cursor.notBefore ?? 0)) return after(!(await shouldStop()), cursor.notBefore);
  // The lease keeps a retry from working beside an invocation that Step Functions has only lost sight of.
  const ending = await withLease(store, laneLease(cursor.lane), clock, async (isLost) =>
    (await shouldStop())
      ? undefined
      : takeTurn(run, round, cursor.lane, clock, async () => (await shouldStop()) || isLost()),
  );
  log({
    step: 'work',
    run: run.id,
    lane: cursor.lane,
    ending: ending?.kind,
    failure: ending?.kind === 'failure' ? ending.failure.summary : undefined,
  });
  return ending?.kind === 'paused' ? after(true, Date.now() + ending.waitSeconds * 1000) : after(false);
}

async function takeTurn(
  run: JobRun,
  round: Round,
  lane: number,
  { deadline }: Clock,
  shouldStop: () => Promise<boolean>,
): Promise<Ending> {
  const [plan, earlier] = await Promise.all([
    run.readPlan(),
    readRecord<LaneRecord>(store, run.laneKey(round.number, lane), 1),
  ]);
  const metrics = new Metrics(plan, sumCounts(earlier ? [earlier.tally] : []));
  const remaining = Math.max(0, deadline - Date.now());
  try {
    return await workLane(run, plan, round, lane, {
      readSecret,
      maxInFlight: MAX_IN_FLIGHT,
      shouldStop,
      // Sending ends early enough for the slowest call to finish, as an abandoned one is paid for twice.
      pauseAt: Math.min(endOfMonth(round), deadline - Math.min(plan.spec.timeoutSeconds * 1000, remaining * 0.75)),
      abandon: AbortSignal.timeout(Math.floor(remaining)),
      onCheckpoint: (tally) => metrics.note(tally),
    });
  } finally {
    metrics.emit();
  }
}

/** A round spends one month's budget, so the next month needs another. */
function endOfMonth({ openedAt }: Round): number {
  const opened = new Date(openedAt);
  return Date.UTC(opened.getUTCFullYear(), opened.getUTCMonth() + 1);
}

/** Publishes what has been added to a lane's counts, once a minute. */
class Metrics {
  private latest: Counts;
  private emittedAt = Date.now();

  public constructor(
    private readonly plan: Plan,
    private emitted: Counts,
  ) {
    this.latest = emitted;
  }

  public note(counts: Counts): void {
    this.latest = sumCounts([counts]);
    if (Date.now() - this.emittedAt >= METRICS_INTERVAL_MS) this.emit();
  }

  public emit(): void {
    emitCounts(this.plan, this.latest, this.emitted);
    this.emitted = this.latest;
    this.emittedAt = Date.now();
  }
}

export function emitCounts(plan: Plan, counts: Counts, emitted = sumCounts([])): void {
  const added = (name: keyof Counts): number => counts[name] - emitted[name];
  emitMetrics(dimensions, {
    AnsweredRows: added('answered'),
    FailedRows: added('failed'),
    ThrottledCalls: added('throttled'),
    InputTokens: added('inputTokens'),
    OutputTokens: added('outputTokens'),
    Usd: isPriced(plan) ? added('usd') : undefined,
  });
}

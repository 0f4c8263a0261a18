import { toleratedRows } from '../../contracts/run';
import { UserError } from '../../errors';
import type { SecretReader } from '../../providers/auth/ports';
import { ModelClient, type Outcome } from '../../providers/client';
import type { Feedback } from '../../providers/pacing/calls';
import { Pacer } from '../../providers/pacing/pacer';
import { FAILURE_KINDS, type Failure } from '../../providers/replies/failures';
import type { Plan } from '../../storage/records/prepared';
import type { Ending, Round } from '../../storage/records/round';
import { countLatency, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { Breaker } from '../executor/breaker';
import { backoffMs } from '../executor/retry-policy';
import { Wakeup } from '../executor/wakeup';
import { CallQueue } from './call-queue';
import { Checkpoints } from './checkpoints';
import { type Call, callMaker, readOpenRows } from './open-rows';
import { WorkerState } from './worker-state';

const UNTIL_WOKEN = Number.POSITIVE_INFINITY;
const MAX_BYTES_IN_FLIGHT = 64 * 2 ** 20;
/** A failure among many calls is most often that call's bad luck, so these many tries follow at once. */
const PROMPT_RETRIES = 2;
/** Tries for a free failure once the endpoint has been seen to work: enough to outlast two minutes of outage. */
const OUTAGE_TRIES = 13;
/** A lane that may pause does so rather than idle for this long, or be throttled without an answer for `STALL_MS`. */
const LONG_WAIT_MS = 20_000;
const STALL_MS = 120_000;
export const OVERRUN: Failure = {
  code: 'bad_request',
  summary:
    'A call took more than its worst case, so the budget cannot be kept; check that the server honours MaxTokens, or raise maxInputTokens',
};

export interface LaneOptions {
  readonly readSecret: SecretReader;
  readonly maxInFlight: number;
  /** Asked at each checkpoint. */
  shouldStop(): Promise<boolean>;
  /** Stops sending at once; the calls in flight finish and are kept. */
  readonly stop?: AbortSignal;
  /** Gives up the calls in flight. */
  readonly abandon?: AbortSignal;
  /** When to stop sending and pause, in epoch milliseconds. Without it, the lane sleeps through any wait. */
  readonly pauseAt?: number;
  onCheckpoint?(tally: Tally): void;
}

/** Works through one lane's rows until they are done or something ends its turn. */
export async function workLane(
  run: RunFiles,
  plan: Plan,
  round: Round,
  lane: number,
  options: LaneOptions,
): Promise<Ending> {
  return new Lane(run, plan, round, lane, await WorkerState.open(run, round, lane), options).work();
}

class Lane {
  private readonly wakeup = new Wakeup();
  private readonly client: ModelClient;
  private readonly pacer: Pacer;
  private readonly breaker: Breaker;
  private readonly queue: CallQueue;
  private readonly checkpoints: Checkpoints;
  private ending?: Ending;
  private crash?: unknown;
  private inFlight = 0;
  private bytesInFlight = 0;
  private throttledSince?: number;

  public constructor(
    run: RunFiles,
    plan: Plan,
    round: Round,
    lane: number,
    private readonly books: WorkerState,
    private readonly options: LaneOptions,
  ) {
    const { endpoint, timeoutSeconds, limits, tolerance } = plan.spec;
    this.client = new ModelClient(endpoint, { readSecret: options.readSecret, timeoutMs: timeoutSeconds * 1000 });
    this.pacer = new Pacer({
      limits,
      lanes: round.lanes,
      maxInFlight: options.maxInFlight,
      memory: books.earlier.pacer,
    });
    this.breaker = new Breaker(round.hasAnswers || books.tally.answered > 0, toleratedRows(tolerance, plan.rows));
    const read = (chunk: number) => readOpenRows(run, plan, round, lane, chunk);
    this.queue = new CallQueue(
      { chunks: plan.chunks.length, read, toCall: callMaker(plan), onRead: this.notify },
      books.earlier,
    );
    this.checkpoints = new Checkpoints((isLast) => this.save(isLast), this.notify);
  }

  public async work(): Promise<Ending> {
    const { stop, abandon } = this.options;
    stop?.addEventListener('abort', this.wakeup.wake);
    abandon?.addEventListener('abort', () => this.client.close());
    try {
      while (!this.ending) {
        const next = stop?.aborted ? { kind: 'stopped' as const } : this.sendWhatMayGo();
        if (typeof next === 'number') await this.wakeup.sleep(next);
        else this.ending = next;
      }
      while (this.inFlight > 0) await this.wakeup.sleep(UNTIL_WOKEN);
      if (this.queue.isEmpty) this.ending = { kind: 'done' };
    } finally {
      await this.checkpoints.close();
      await this.client.close();
    }
    if (this.crash) throw this.crash;
    return this.ending;
  }

  /** Returns how long to sleep before anything more may go, or why the turn ends. */
  private sendWhatMayGo(): number | Ending {
    const { pauseAt = Number.POSITIVE_INFINITY } = this.options;
    if (this.queue.isEmpty) return { kind: 'done' };
    if (Date.now() >= pauseAt) return { kind: 'paused', waitSeconds: 0 };
    for (;;) {
      const now = performance.now();
      const { suspect } = this.breaker;
      const call = this.queue.peek(now, suspect !== undefined);
      if (!call) {
        const isSettled = this.inFlight === 0 && this.queue.nextDue === UNTIL_WOKEN;
        return suspect && isSettled ? { kind: 'failure', failure: suspect } : this.queue.nextDue - now;
      }
      if (this.checkpoints.isBehind(now) || this.bytesInFlight > MAX_BYTES_IN_FLIGHT) return UNTIL_WOKEN;

      const admission = this.books.budget.admits(call.worst);
      if (admission === 'no') return this.inFlight === 0 ? { kind: 'over_budget' } : UNTIL_WOKEN;
      if (admission === 'raise') {
        this.checkpoints.hurry();
        return UNTIL_WOKEN;
      }
      const wait = this.pacer.wait(call.size, now);
      if (wait > 0) return this.pauseFor(wait, now) ?? wait;
      this.queue.take(call);
      this.send(call, now).catch(this.notify);
    }
  }

  /** Where waiting is billed, a long wait is handed to the caller. */
  private pauseFor(wait: number, now: number): Ending | undefined {
    if (this.options.pauseAt === undefined || this.inFlight > 0) return undefined;
    const isStalled = now - (this.throttledSince ?? now) > STALL_MS;
    if (wait < LONG_WAIT_MS && !isStalled) return undefined;
    return { kind: 'paused', waitSeconds: Math.ceil(Math.max(wait, isStalled ? 2 * STALL_MS : 0) / 1000) };
  }

  private async send(call: Call, sentAt: number): Promise<void> {
    const ticket = this.pacer.send(call.size, sentAt);
    this.books.budget.reserve(call.worst);
    this.inFlight++;
    this.bytesInFlight += call.line.bytes;
    const outcome = await this.client.call(call.request).catch(unsent);
    this.inFlight--;
    this.bytesInFlight -= call.line.bytes;

    const now = performance.now();
    const { failure, headers, usage } = outcome;
    this.pacer.settle(
      ticket,
      { outcome: feedbackOf(outcome), headers, usage, retryAfterMs: failure?.retryAfterMs },
      now,
    );
    const spent = this.books.settle(call, outcome);
    if (this.books.budget.isOverrun(call.worst, spent)) this.ending ??= { kind: 'failure', failure: OVERRUN };
    this.throttledSince = failure?.code === 'throttled' ? (this.throttledSince ?? now) : undefined;
    if (failure) {
      this.handle(call, failure, now);
    } else {
      countLatency(this.books.tally, now - sentAt);
      this.breaker.answered();
      this.queue.finish(call);
    }
    this.wakeup.wake();
  }

  private handle(call: Call, failure: Failure, now: number): void {
    const { scope, tries, billed } = FAILURE_KINDS[failure.code];
    if (scope === 'endpoint' || this.options.abandon?.aborted) {
      // Not the row's failure, so it stays open.
      if (scope === 'endpoint' && failure.code !== 'throttled') this.ending ??= { kind: 'failure', failure };
      this.queue.retry(call, 0);
      return;
    }
    if (++call.tries === 1) this.breaker.failed(failure);
    if (call.tries < (tries > 1 && !billed && this.breaker.hasAnswers ? OUTAGE_TRIES : tries)) {
      const isPrompt = call.tries <= PROMPT_RETRIES && !failure.retryAfterMs;
      this.queue.retry(call, isPrompt ? 0 : now + backoffMs(failure, call.tries - PROMPT_RETRIES));
    } else {
      this.books.fail(call, failure);
      this.queue.finish(call);
    }
  }

  private async save(isLast: boolean): Promise<void> {
    this.books.tally.quota = this.pacer.quota;
    this.books.tally.retrying = this.breaker.suspect?.summary;
    await this.books.save({
      ...this.queue.position,
      pacer: this.pacer.memory(),
      ending: isLast ? this.ending : undefined,
    });
    this.options.onCheckpoint?.(this.books.tally);
    if (!isLast && (await this.options.shouldStop())) this.ending ??= { kind: 'stopped' };
  }

  /** After an error, the lane still finishes and keeps the calls in flight before it throws. */
  private readonly notify = (error?: unknown): void => {
    if (error) {
      this.crash ??= error;
      this.ending ??= { kind: 'paused', waitSeconds: 0 };
    }
    this.wakeup.wake();
  };
}

function feedbackOf({ failure, usage }: Outcome): Feedback['outcome'] {
  if (!failure || usage) return 'answered';
  if (failure.code === 'throttled') return 'throttled';
  return FAILURE_KINDS[failure.code].tries > 1 ? 'failed' : 'rejected';
}

/** The client throws only when it has no credentials to send. */
function unsent(error: unknown): Outcome {
  const summary =
    error instanceof UserError ? error.message : `The credentials cannot be had (${(error as Error).name})`;
  return { headers: {}, failure: { code: 'unauthorized', summary } };
}

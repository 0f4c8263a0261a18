import { UserError } from '../../errors';
import { ModelClient, type Outcome } from '../../providers/client';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import type { Feedback } from '../../providers/pacing/calls';
import { Pacer, type PacerMemory, type PacerOptions } from '../../providers/pacing/pacer';
import type { Ending } from '../../storage/records/round';
import type { Call } from '../tasks/task';
import type { Breaker } from './breaker';
import { type BudgetReservations, OVERRUN } from './budget';
import { CallQueue, sizeOf, type Waiting } from './call-queue';
import { chargeFor, type Quoter } from './charges';
import type { CallPorts, Client, TaskSource } from './ports';
import { concernsEndpoint, isTransient, retryDelayMs } from './retry-policy';
import type { Next, RunningTask } from './running-task';
import { Wakeup } from './wakeup';

const UNTIL_WOKEN = Number.POSITIVE_INFINITY;
const MAX_BYTES_IN_FLIGHT = 64 * 2 ** 20;
/** Where waiting is billed, it pauses rather than idle for this long, or be throttled without an answer for `STALL_MS`. */
const LONG_WAIT_MS = 20_000;
const STALL_MS = 120_000;

export interface ExecutorOptions extends Pick<PacerOptions, 'limits' | 'lanes' | 'maxInFlight'> {
  readonly endpoint: EndpointSpec;
  /** How long one call may take. */
  readonly timeoutMs: number;
  readonly quote: Quoter;
  readonly budget: BudgetReservations;
  readonly breaker: Breaker;
  /** A failure among many calls is most often bad luck, so this many retries may follow it at once. */
  readonly immediateRetries: number;
  /** What an earlier executor's pacers learnt. */
  readonly pacers?: Record<string, PacerMemory>;
  /** No call goes after this time, in epoch milliseconds. */
  readonly pauseAt?: number;
  /** Hands long waits to the caller. */
  readonly isWaitingBilled?: boolean;
}

/** Makes the calls that tasks ask for: within the budget, paced, and tried again where that may help. */
export class Executor<Task extends RunningTask<unknown>> {
  private readonly wakeup = new Wakeup();
  private readonly client: Client;
  private readonly queues = new Map<string, CallQueue<Task>>();
  /** The newest task, until its first call has gone. Only then is another started. */
  private newest?: Task;
  private ending?: Ending;
  private error?: unknown;
  private inFlight = 0;
  private bytesInFlight = 0;
  private throttledSince?: number;

  public constructor(
    private readonly source: TaskSource<Task>,
    private readonly options: ExecutorOptions,
    private readonly ports: CallPorts,
  ) {
    const { endpoint, timeoutMs } = options;
    this.client = ports.connect?.(endpoint) ?? new ModelClient(endpoint, { readSecret: ports.readSecret, timeoutMs });
  }

  public get pacers(): [string, Pacer][] {
    return [...this.queues].map(([name, { pacer }]) => [name, pacer]);
  }

  /** Works until every task is done or something ends it. The calls in flight finish first, even after an error. */
  public async run(): Promise<Ending> {
    const { stop, abandon } = this.ports;
    const [onStop, onAbandon] = [() => this.wake(), () => this.client.close()];
    stop?.addEventListener('abort', onStop);
    abandon?.addEventListener('abort', onAbandon);
    try {
      while (!this.ending) {
        const next = stop?.aborted ? { kind: 'stopped' as const } : this.sendWhatMayGo();
        if (typeof next === 'number') await this.wakeup.sleep(next);
        else this.end(next);
      }
    } finally {
      while (this.inFlight > 0) await this.wakeup.sleep(UNTIL_WOKEN);
      stop?.removeEventListener('abort', onStop);
      abandon?.removeEventListener('abort', onAbandon);
      await this.client.close();
    }
    if (this.error) throw this.error;
    return this.source.isDone ? { kind: 'done' } : this.ending;
  }

  /** Sends no more calls. The first reason given stands. */
  public end(ending: Ending): void {
    this.ending ??= ending;
    this.wakeup.wake();
  }

  /** Makes it look at its source again. With an error, it ends and throws that. */
  public readonly wake = (error?: unknown): void => {
    this.error ??= error;
    if (error) this.end({ kind: 'stopped' });
    else this.wakeup.wake();
  };

  /** Returns how long to sleep before anything more may go, or why it ends. */
  private sendWhatMayGo(): number | Ending {
    const { breaker, pauseAt = Number.POSITIVE_INFINITY } = this.options;
    if (this.source.isDone) return { kind: 'done' };
    if (Date.now() >= pauseAt) return paused(0);
    let wait = 0;
    while (wait === 0) {
      const now = performance.now();
      if (!this.newest && !breaker.suspect) {
        this.newest = this.source.next();
        if (this.newest) this.enqueue(this.newest, now);
      }
      wait = UNTIL_WOKEN;
      for (const queue of this.queues.values()) {
        const next = this.sendFirst(queue, now);
        if (typeof next !== 'number') return next;
        wait = Math.min(wait, next);
      }
    }
    if (this.inFlight > 0) return wait;
    if (wait !== UNTIL_WOKEN) return Date.now() + wait >= pauseAt ? paused(wait) : wait;
    const isIdle = ![...this.queues.values()].some((queue) => queue.first);
    return isIdle && breaker.suspect ? { kind: 'failure', failure: breaker.suspect } : wait;
  }

  /** Returns 0 if the queue's first call went, and otherwise how long it must wait. */
  private sendFirst(queue: CallQueue<Task>, now: number): number | Ending {
    const waiting = queue.first;
    if (!waiting) return UNTIL_WOKEN;
    if (waiting.due > now) return waiting.due - now;
    if (this.source.isBehind?.(now) || this.isFull) return UNTIL_WOKEN;

    const admission = this.options.budget.admits(waiting.quote.worst);
    if (admission === 'no' && this.inFlight === 0) return { kind: 'over_budget' };
    if (admission === 'raise') this.source.raiseCeiling?.();
    if (admission !== 'yes') return UNTIL_WOKEN;

    const wait = queue.pacer.wait(waiting.size, now);
    if (wait > 0) return this.pauseFor(wait, now) ?? wait;
    queue.removeFirst();
    if (waiting.task === this.newest) this.newest = undefined;
    this.send(queue, waiting, now).catch(this.wake);
    return 0;
  }

  private get isFull(): boolean {
    return this.inFlight >= this.options.maxInFlight || this.bytesInFlight > MAX_BYTES_IN_FLIGHT;
  }

  private pauseFor(wait: number, now: number): Ending | undefined {
    if (!this.options.isWaitingBilled || this.inFlight > 0) return undefined;
    if (now - (this.throttledSince ?? now) > STALL_MS) return paused(Math.max(wait, 2 * STALL_MS));
    return wait >= LONG_WAIT_MS ? paused(wait) : undefined;
  }

  private enqueue(task: Task, due: number): void {
    const { call } = task;
    this.queueFor(call).add({ task, due, quote: this.options.quote(call), size: sizeOf(call.request) });
  }

  private queueFor({ request }: Call): CallQueue<Task> {
    const { limits = {}, lanes, maxInFlight, pacers } = this.options;
    // Each model has its own quota, but the user's limits are for all of them together.
    const name = limits.requestsPerMinute || limits.tokensPerMinute || limits.concurrency ? '' : request.model;
    let queue = this.queues.get(name);
    if (!queue) {
      queue = new CallQueue(this.client, new Pacer({ limits, lanes, maxInFlight, memory: pacers?.[name] }));
      this.queues.set(name, queue);
    }
    return queue;
  }

  private async send(queue: CallQueue<Task>, waiting: Waiting<Task>, sentAt: number): Promise<void> {
    const { budget } = this.options;
    const { task, quote, size } = waiting;
    const { request, bytes } = task.call;
    const ticket = queue.pacer.send(size, sentAt);
    budget.reserve(quote.worst);
    this.inFlight++;
    this.bytesInFlight += bytes;
    const outcome = await queue.client.call(request).catch(withoutCredentials);
    this.inFlight--;
    this.bytesInFlight -= bytes;

    const now = performance.now();
    queue.pacer.settle(ticket, feedbackOf(outcome), now);
    const charge = chargeFor(quote, outcome);
    if (!budget.settle(quote.worst, charge.counted)) this.end({ kind: 'failure', failure: OVERRUN });
    const next = this.moveOn(queue, waiting, outcome, now);
    this.source.onTry(task, { outcome, charge, next, latencyMs: now - sentAt });
    this.wakeup.wake();
  }

  /** Gives the task its outcome, and queues the call that follows, if one does. */
  private moveOn(queue: CallQueue<Task>, waiting: Waiting<Task>, outcome: Outcome, now: number): Next {
    const { breaker, immediateRetries } = this.options;
    const { task } = waiting;
    const { failure } = outcome;
    const isFirstTry = task.tries === 0;
    const next = failure && this.ports.abandon?.aborted ? 'postpone' : task.accept(outcome, breaker);
    this.throttledSince = failure?.code === 'throttled' ? (this.throttledSince ?? now) : undefined;

    if (!failure) breaker.answered();
    else if (concernsEndpoint(failure) && failure.code !== 'throttled') this.end({ kind: 'failure', failure });
    else if (isFirstTry && next !== 'postpone') breaker.failed(failure);

    if (next === 'call') {
      this.enqueue(task, 0);
    } else if (failure && next !== 'done') {
      const delay = next === 'retry' ? retryDelayMs(failure, task.tries, immediateRetries) : 0;
      waiting.due = delay > 0 ? now + delay : 0;
      queue.add(waiting);
    }
    return next;
  }
}

function paused(waitMs: number): Ending {
  return { kind: 'paused', waitSeconds: Math.ceil(waitMs / 1000) };
}

function feedbackOf({ failure, usage, headers }: Outcome): Feedback {
  if (!failure || usage) return { outcome: 'answered', headers, usage };
  const outcome = failure.code === 'throttled' ? 'throttled' : isTransient(failure) ? 'failed' : 'rejected';
  return { outcome, headers, retryAfterMs: failure.retryAfterMs };
}

/** The client throws only when it has no credentials to send. */
function withoutCredentials(error: unknown): Outcome {
  const summary =
    error instanceof UserError ? error.message : `The credentials cannot be had (${(error as Error).name})`;
  return { headers: {}, failure: { code: 'unauthorized', summary } };
}

import { ModelClient, type Outcome } from '../../providers/client';
import type { PacerMemory, PacerOptions } from '../../providers/pacing/pacer';
import { NOTHING } from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';
import type { AnsweringSpec } from '../../storage/origin';
import type { Ending } from '../../storage/records/round';
import type { Call } from '../tasks/task';
import { attachingClient } from './attaching-client';
import type { Breaker } from './breaker';
import { type BudgetReservations, OVERRUN_ENDING } from './budget';
import { chargeFor, type Quoter } from './charges';
import { ModelQueue, sizeOf, type Waiting } from './model-queue';
import type { CallPorts, Client, TaskSource } from './ports';
import { isTransient, retryDelayMs } from './retry-policy';
import type { Next, RunningTask } from './running-task';
import type { ReadOutcome } from './throttling';
import { Wakeup } from './wakeup';

const UNTIL_WOKEN = Number.POSITIVE_INFINITY;
/** Of requests and replies together. */
const MAX_BYTES_IN_FLIGHT = 64 * 2 ** 20;
/** A host with less memory allows fewer calls in flight than this, and the limits on bytes shrink in step. */
const CALLS_FOR_MAX_BYTES = 850;
/** No task is started while a slow fallback, or retries, have this many calls waiting. */
const MAX_WAITING = 2000;
const MAX_BYTES_WAITING = 128 * 2 ** 20;
/** Where waiting is billed, it pauses rather than idle for this long, or be throttled without an answer for `STALL_MS`. */
const LONG_WAIT_MS = 20_000;
const STALL_MS = 120_000;

export interface ExecutorOptions extends Pick<PacerOptions, 'limits' | 'lanes' | 'maxInFlight'> {
  readonly spec: AnsweringSpec;
  /** How long one call may take. */
  timeoutMs(call: Call): number;
  readonly quoter: Quoter;
  readonly budget: BudgetReservations;
  readonly breaker: Breaker;
  /** A failure among many calls is most often bad luck, so this many retries may follow it at once. */
  readonly immediateRetries: number;
  /** What an earlier executor's pacers learnt, by queue. */
  readonly pacers?: Record<string, PacerMemory>;
  /** Whether an earlier executor has seen the first choice's worst cases hold. */
  readonly isChecked?: boolean;
  /** No call goes after this time, in epoch milliseconds. */
  readonly pauseAt?: number;
  /** Hands long waits to the caller. */
  readonly isWaitingBilled?: boolean;
}

/** Makes the calls that tasks ask for: within the budget, paced, and tried again where that may help. */
export class Executor<Task extends RunningTask<unknown>> {
  public readonly queues = new Map<string, ModelQueue<Task>>();
  private readonly wakeup = new Wakeup();
  /** By `otherModelName`, as they are needed. */
  private readonly clients = new Map<string | undefined, Client>();
  /** The newest task, until one of its calls has gone. Only then is another started. */
  private newest?: Task;
  private ending?: Ending;
  private error?: unknown;
  private waiting = 0;
  private bytesWaiting = 0;
  private inFlight = 0;
  private requestBytes = 0;
  private throttledSince?: number;

  public constructor(
    private readonly source: TaskSource<Task>,
    private readonly options: ExecutorOptions,
    private readonly ports: CallPorts,
  ) {}

  /** Works until every task is done or something ends it. The calls in flight finish first, even after an error. */
  public async run(): Promise<Ending> {
    const { stop, abandon } = this.ports;
    const onStop = (): void => this.wake();
    const close = () => Promise.all([...this.clients.values()].map((client) => client.close()));
    stop?.addEventListener('abort', onStop);
    abandon?.addEventListener('abort', close);
    try {
      while (!this.ending) {
        const next = stop?.aborted ? { kind: 'stopped' as const } : this.sendWhatMayGo();
        if (typeof next === 'number') await this.wakeup.sleep(next);
        else this.end(next);
      }
    } finally {
      while (this.inFlight > 0) await this.wakeup.sleep(UNTIL_WOKEN);
      stop?.removeEventListener('abort', onStop);
      abandon?.removeEventListener('abort', close);
      await close();
    }
    if (this.error) throw this.error;
    return this.source.isDone && this.ending !== OVERRUN_ENDING ? { kind: 'done' } : this.ending;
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
      if (!this.newest) this.startTask(now);
      wait = UNTIL_WOKEN;
      for (const queue of this.queues.values()) {
        const next = this.sendFirst(queue, now);
        if (typeof next !== 'number') return next;
        wait = Math.min(wait, next);
      }
    }
    if (this.inFlight > 0) return wait;
    if (wait !== UNTIL_WOKEN) return Date.now() + wait >= pauseAt ? paused(wait) : wait;
    return this.waiting === 0 && breaker.suspect ? { kind: 'failure', failure: breaker.suspect } : wait;
  }

  private startTask(now: number): void {
    const { breaker } = this.options;
    if (this.waiting >= MAX_WAITING || this.bytesWaiting >= this.scaled(MAX_BYTES_WAITING)) return;
    if (!breaker.suspect) this.newest = this.source.next();
    else if (breaker.wantsProbe) {
      this.newest = this.source.farAhead?.();
      if (this.newest) breaker.probed();
    }
    if (this.newest) this.enqueue(this.newest, now);
  }

  /** Returns 0 if the queue's first call was dealt with, and otherwise how long it must wait. */
  private sendFirst(queue: ModelQueue<Task>, now: number): number | Ending {
    const { budget, quoter } = this.options;
    const [waiting] = queue.waiting;
    if (!waiting) return UNTIL_WOKEN;
    if (waiting.task.call.hasFallback && !queue.availability.isWorthTrying(now)) return this.skipFirst(queue, now);
    if (waiting.due > now) return waiting.due - now;
    if (this.source.isBehind?.(now) || this.isFull) return UNTIL_WOKEN;

    if (waiting.quote.surcharge !== quoter.surcharge) waiting.quote = quoter.quote(waiting.task.call);
    const admission = budget.admits(waiting.quote.worst);
    if (admission === 'no' && this.inFlight === 0) return { kind: 'over_budget', needs: waiting.quote.worst };
    if (admission === 'raise') this.source.raiseCeiling?.();
    if (admission !== 'yes') return UNTIL_WOKEN;

    const wait = queue.wait(waiting, now);
    if (wait > 0) return this.pauseFor(wait, now) ?? wait;
    if (waiting.task === this.newest) this.newest = undefined;
    this.send(queue, this.takeFirst(queue), now).catch(this.wake);
    return 0;
  }

  /** The model is down, so the call ends with that failure, and its task goes on to the fallback. */
  private skipFirst(queue: ModelQueue<Task>, now: number): 0 {
    const { task } = this.takeFirst(queue);
    const { call } = task;
    const outcome: Outcome = { headers: {}, failure: queue.availability.outage as Failure };
    const next = task.accept(outcome, { hasAnswers: false, isLastTry: true });
    this.source.onTry(task, { call, outcome, next, charge: { counted: NOTHING }, wasSkipped: true });
    if (task === this.newest && next === 'done') this.newest = undefined;
    if (next !== 'done') this.enqueue(task, now);
    return 0;
  }

  private get isFull(): boolean {
    let bytes = this.requestBytes;
    for (const client of this.clients.values()) bytes += client.replyBytes;
    return this.inFlight >= this.options.maxInFlight || (this.inFlight > 0 && bytes > this.scaled(MAX_BYTES_IN_FLIGHT));
  }

  private scaled(bytes: number): number {
    return bytes * Math.min(1, this.options.maxInFlight / CALLS_FOR_MAX_BYTES);
  }

  private pauseFor(wait: number, now: number): Ending | undefined {
    if (!this.options.isWaitingBilled || this.inFlight > 0) return undefined;
    if (now - (this.throttledSince ?? now) > STALL_MS) return paused(Math.max(wait, 2 * STALL_MS));
    return wait >= LONG_WAIT_MS ? paused(wait) : undefined;
  }

  private enqueue(task: Task, due: number): void {
    const { call } = task;
    this.queueFor(call).add({
      task,
      due,
      quote: this.options.quoter.quote(call),
      size: sizeOf(call.request),
      wasTooLarge: task.failedBefore === 'too_large',
    });
    this.countWaiting(task, 1);
  }

  private takeFirst(queue: ModelQueue<Task>): Waiting<Task> {
    const first = queue.waiting.shift() as Waiting<Task>;
    this.countWaiting(first.task, -1);
    return first;
  }

  private countWaiting({ call }: Task, change: 1 | -1): void {
    this.waiting += change;
    this.bytesWaiting += change * call.bytes;
  }

  private queueFor(call: Call): ModelQueue<Task> {
    const { limits = {}, lanes, maxInFlight, pacers, budget, isChecked } = this.options;
    const other = otherModelName(call);
    // Each model has its own quota, but the user's limits are for all the models of the rows together.
    const hasLimits = limits.requestsPerMinute || limits.tokensPerMinute || limits.concurrency;
    const name = other ?? (hasLimits ? '' : call.request.model);
    let queue = this.queues.get(name);
    if (!queue) {
      const isUnchecked = budget.isLimited && !(isChecked && !other);
      queue = new ModelQueue(this.clientFor(call), { limits, lanes, maxInFlight, memory: pacers?.[name] }, isUnchecked);
      this.queues.set(name, queue);
    }
    return queue;
  }

  private clientFor(call: Call): Client {
    const { spec, timeoutMs } = this.options;
    const { connect, readSecret, maxReplyBytes, readAttachment } = this.ports;
    const name = otherModelName(call);
    const known = this.clients.get(name);
    if (known) return known;
    const other = call.isCheaper ? spec.savings?.cheaper : spec.fallbacks?.[call.fallback ?? -1];
    const endpoint = other?.endpoint ?? spec.endpoint;
    const client =
      connect?.(endpoint) ?? new ModelClient(endpoint, { readSecret, maxReplyBytes, timeoutMs: timeoutMs(call) });
    this.clients.set(name, readAttachment ? attachingClient(client, readAttachment) : client);
    return this.clients.get(name) as Client;
  }

  private async send(queue: ModelQueue<Task>, waiting: Waiting<Task>, sentAt: number): Promise<void> {
    const { budget, quoter, spec } = this.options;
    const { task, quote } = waiting;
    const { call } = task;
    const mayShowOutage = call.hasFallback === true && (task.tries === 0 || queue.availability.outage !== undefined);
    budget.reserve(quote.worst);
    this.inFlight++;
    this.requestBytes += call.bytes;
    const read = await queue.send(waiting, call.request, spec, mayShowOutage);
    this.inFlight--;
    this.requestBytes -= call.bytes;

    const now = performance.now();
    const { outcome } = read;
    const charge = chargeFor(call, quote, outcome);
    const isBounded = !budget.isLimited || quoter.learn(call, quote, outcome);
    // An overrun outranks whatever else has ended it.
    if (!budget.settle(quote.worst, charge.counted) && (!isBounded || budget.isOverspent)) this.ending = OVERRUN_ENDING;
    const next = this.moveOn(queue, waiting, read, now);
    this.source.onTry(task, { call, outcome, charge, next, latencyMs: now - sentAt });
    this.wakeup.wake();
  }

  /** Gives the task its outcome, and queues the call that follows, if one does. */
  private moveOn(
    queue: ModelQueue<Task>,
    waiting: Waiting<Task>,
    { outcome, delayMs }: ReadOutcome,
    now: number,
  ): Next {
    const { breaker, immediateRetries } = this.options;
    const { task } = waiting;
    const { failure } = outcome;
    const isFirstTry = task.tries === 0;
    const { hasFallback, isCheaper, packSize } = task.call;
    const isAbandoned = failure !== undefined && !outcome.usage && this.ports.abandon?.aborted === true;
    const next = isAbandoned ? 'postpone' : task.accept(outcome, breaker);
    this.throttledSince = failure?.code === 'throttled' ? (this.throttledSince ?? now) : undefined;

    // The cheaper model says nothing about the run's own, nor does a pack that may only be too much for it.
    const isTelling = !isCheaper && !(packSize && failure && !isTransient(failure));
    if (!failure) {
      if (isTelling) breaker.answered();
    } else if (next === 'postpone' && failure.code !== 'throttled' && !isAbandoned)
      this.end({ kind: 'failure', failure });
    else if (
      isTelling &&
      isFirstTry &&
      task.failedBefore !== failure.code &&
      (next === 'done' || (next === 'retry' && !hasFallback))
    )
      breaker.failed(failure);

    if (next === 'call') {
      this.enqueue(task, 0);
    } else if (failure && next !== 'done') {
      const delay = next === 'retry' ? retryDelayMs(failure, task.tries, immediateRetries) : delayMs;
      waiting.due = delay > 0 ? now + delay : 0;
      queue.add(waiting);
      this.countWaiting(task, 1);
    }
    return next;
  }
}

/** Undefined for the first choice. */
function otherModelName({ fallback, isCheaper }: Call): string | undefined {
  if (isCheaper) return 'cheaper model';
  return fallback === undefined ? undefined : `fallback ${fallback}`;
}

function paused(waitMs: number): Ending {
  return { kind: 'paused', waitSeconds: Math.ceil(waitMs / 1000) };
}

import { UserError } from '../../errors';
import type { Outcome } from '../../providers/client';
import type { CallSize, Feedback } from '../../providers/pacing/calls';
import { Pacer, type PacerOptions } from '../../providers/pacing/pacer';
import { outputCapOf } from '../../providers/prices/worst-case';
import type { AnswerOptions } from '../../providers/replies/check-answer';
import { textOf } from '../../request/rules';
import type { ChatRequest } from '../../request/schema';
import { Availability } from './availability';
import type { Quote } from './charges';
import type { Client } from './ports';
import { isTransient } from './retry-policy';
import { type ReadOutcome, type Refusable, Throttling } from './throttling';

/** While a budget's first reply is awaited, one more call may go this often, in case that one hangs. */
const UNCHECKED_INTERVAL_MS = 10_000;

/** A task whose present call is yet to be sent. */
export interface Waiting<Task> extends Refusable {
  readonly task: Task;
  quote: Quote;
  /** When it may go, in monotonic milliseconds. */
  due: number;
}

/** The calls that wait for one model at one endpoint, by due time, and what decides when they go. */
export class ModelQueue<Task> {
  public readonly waiting: Waiting<Task>[] = [];
  public readonly availability = new Availability();
  public pacer: Pacer;
  private readonly throttling = new Throttling();
  private firstSentAt?: number;

  public constructor(
    private readonly client: Client,
    private readonly pacing: PacerOptions,
    /** Set until a reply has shown whether worst cases hold here, where a budget depends on that. */
    private isUnchecked: boolean,
  ) {
    this.pacer = new Pacer(pacing);
  }

  public add(call: Waiting<Task>): void {
    this.waiting.splice(this.waiting.findLastIndex(({ due }) => due <= call.due) + 1, 0, call);
  }

  /** Milliseconds until the call may go: 0 is now, and Infinity is not before the next reply. */
  public wait({ size }: Waiting<Task>, now: number): number {
    if (this.isUnchecked && this.throttling.calls > 0) {
      const wait = (this.firstSentAt ?? now) + this.throttling.calls * UNCHECKED_INTERVAL_MS - now;
      if (wait > 0) return wait;
    }
    const wait = this.pacer.wait(size, now);
    return Number.isFinite(wait) && this.throttling.exceedsQuota(size, this.pacer) ? 0 : wait;
  }

  /** Makes the call, and learns from its outcome. Only a row's first try counts towards an outage. */
  public async send(
    waiting: Waiting<Task>,
    request: ChatRequest,
    options: AnswerOptions,
    mayShowOutage: boolean,
  ): Promise<ReadOutcome> {
    const { pacer, throttling, availability } = this;
    const sentAt = performance.now();
    if (throttling.calls === 0) this.firstSentAt = sentAt;
    const ticket = throttling.exceedsQuota(waiting.size, pacer) ? undefined : pacer.send(waiting.size, sentAt);
    const number = mayShowOutage ? availability.send() : undefined;
    throttling.send(waiting, sentAt);
    const given = await this.client.call(request, options).catch(withoutCredentials);

    const now = performance.now();
    const read = throttling.read(waiting, given, pacer, now);
    const { failure, usage, headers } = read.outcome;
    if (!failure || usage) this.isUnchecked = false;
    const retryAfterMs = read.slowsPacer ? failure?.retryAfterMs : undefined;
    if (ticket) pacer.settle(ticket, { outcome: feedbackOf(read), headers, usage, retryAfterMs }, now);
    // What the pacer learnt as the model went down is of no use once it is back.
    if (number !== undefined && availability.settle(number, failure, now)) this.pacer = new Pacer(this.pacing);
    return read;
  }
}

function feedbackOf({ outcome: { failure, usage }, slowsPacer }: ReadOutcome): Feedback['outcome'] {
  if (!failure || usage) return 'answered';
  if (slowsPacer) return 'throttled';
  return isTransient(failure) ? 'failed' : 'rejected';
}

/** The client throws only when it has no credentials to send. */
function withoutCredentials(error: unknown): Outcome {
  const summary =
    error instanceof UserError ? error.message : `The credentials cannot be had (${(error as Error).name})`;
  return { headers: {}, failure: { code: 'unauthorized', summary } };
}

const schemaLengths = new WeakMap<object, number>();

export function sizeOf(request: ChatRequest): CallSize {
  let promptCharacters = lengthAsJson(request.tools) + lengthAsJson(request.response_format);
  for (const message of request.messages) promptCharacters += textOf(message).length;
  return { promptCharacters, outputCap: outputCapOf(request) };
}

/** A run's rows usually share one schema, so its length is kept. */
function lengthAsJson(schema: object | undefined): number {
  if (!schema) return 0;
  if (!schemaLengths.has(schema)) schemaLengths.set(schema, JSON.stringify(schema).length);
  return schemaLengths.get(schema) as number;
}

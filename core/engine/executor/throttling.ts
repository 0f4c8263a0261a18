import type { Outcome } from '../../providers/client';
import type { CallSize } from '../../providers/pacing/calls';
import type { Pacer } from '../../providers/pacing/pacer';
import type { Failure } from '../../providers/replies/failures';
import { retryDelayMs } from './retry-policy';

const SERVICE_UNAVAILABLE = 503;
const CHARACTERS_PER_TOKEN = 4;
/** This many 503s in a row are a full server, where fewer may be chance. */
const BUSY_IN_A_ROW = 4;
/** After this many refusals, a call that may itself be the cause steps aside for the others. */
const REFUSALS_BEFORE_DELAY = 3;
/** A quota is whole again after a minute with no answer. */
const QUOTA_REFILL_MS = 65_000;
const TOO_LARGE = "The request is larger than the quota's tokens per minute; shorten it, or raise the quota";

/** A call, with what has been seen of it. */
export interface Refusable {
  readonly size: CallSize;
  /** Set where an earlier run found it too large for the quota. */
  readonly wasTooLarge?: boolean;
  refusals?: { count: number; readonly since: number };
}

export interface ReadOutcome {
  readonly outcome: Outcome;
  /** Whether it is a refusal that says how fast calls may go. */
  readonly slowsPacer: boolean;
  /** How long a throttled call leaves the way to others. */
  readonly delayMs: number;
}

/** Decides from one model's other calls whether a 503 is throttling, and whether a 429 means that a request is too large. */
export class Throttling {
  /** With when each was sent, oldest first. */
  private readonly inFlight = new Map<Refusable, number>();
  private lastAnswerAt = Number.NEGATIVE_INFINITY;
  /** When the last call that the server took was sent. */
  private lastAdmittedAt = Number.NEGATIVE_INFINITY;
  private largestAnswered = 0;
  private busyInARow = 0;

  public get calls(): number {
    return this.inFlight.size;
  }

  /** Such a call would empty the quota for minutes, so it is not paced, and is not tried again. */
  public exceedsQuota({ promptCharacters }: CallSize, pacer: Pacer): boolean {
    if (promptCharacters <= this.largestAnswered) return false;
    return promptCharacters / CHARACTERS_PER_TOKEN > (pacer.quota.tokensPerMinute ?? Number.POSITIVE_INFINITY);
  }

  public send(call: Refusable, now: number): void {
    this.inFlight.set(call, now);
  }

  public read(call: Refusable, outcome: Outcome, pacer: Pacer, now: number): ReadOutcome {
    const { failure, headers } = outcome;
    // A server that still works on an earlier call is full, and not down.
    const isBusy = failure?.status === SERVICE_UNAVAILABLE && this.inFlight.keys().next().value !== call;
    const sentAt = this.inFlight.get(call) as number;
    this.inFlight.delete(call);
    this.busyInARow = isBusy ? this.busyInARow + 1 : 0;
    const { promptCharacters } = call.size;
    if (!failure || outcome.usage) {
      this.lastAnswerAt = now;
      this.lastAdmittedAt = Math.max(this.lastAdmittedAt, sentAt);
      this.largestAnswered = Math.max(this.largestAnswered, promptCharacters);
    }
    if (!failure || (!isBusy && failure.code !== 'throttled')) return { outcome, slowsPacer: false, delayMs: 0 };

    call.refusals ??= { count: 0, since: now };
    const count = ++call.refusals.count;
    const isOutsized = promptCharacters > 2 * this.largestAnswered;
    // The answer to a call that went before the refusal does not show that the quota had room.
    const isOvertaken = !isBusy && isOutsized && this.lastAdmittedAt >= call.refusals.since;
    const neverFits = call.wasTooLarge
      ? count >= REFUSALS_BEFORE_DELAY
      : isOutsized && this.lastAnswerAt > call.refusals.since && now - this.lastAnswerAt > QUOTA_REFILL_MS;
    if (!isBusy && (neverFits || this.exceedsQuota(call.size, pacer))) {
      const tooLarge: Failure = { code: 'too_large', summary: TOO_LARGE, detail: failure.detail };
      return { outcome: { headers, failure: tooLarge }, slowsPacer: false, delayMs: 0 };
    }
    const slowsPacer = isBusy ? this.busyInARow >= BUSY_IN_A_ROW : !isOvertaken;
    // Where the pacer is told, it keeps to Retry-After for every call.
    const delayMs = isBusy || isOutsized ? retryDelayMs(slowsPacer ? {} : failure, count, REFUSALS_BEFORE_DELAY) : 0;
    return { outcome: { headers, failure: { ...failure, code: 'throttled' } }, slowsPacer, delayMs };
  }
}

import type { Ticket } from './calls';
import { Spacing } from './spacing';

const INITIAL_CALLS_PER_MS = 0.02;
const RAMP_STEP_MS = 400;
const MAX_BACKOFF_MS = 8000;
/** One more slot is tried after this many answers. */
const PROBE_ANSWERS = 40;
/** A rate grows by a fifth in this time, or over this many calls if they take longer. */
const PROBE_MS = 3000;
const PROBE_CALLS = 10;
const MIN_PATIENCE = 1 / 4;
/** Some providers charge a refused call against the quota and some do not. This splits the difference. */
const REFUSAL_COST = 0.5;

export interface HiddenLimitMemory {
  kind: 'slots' | 'rate';
  slots: number;
  callsPerMs: number;
  /** Scales the wait before we try for more. It grows to 1 as refusals confirm the limit. */
  patience: number;
}

/** Finds a limit that no header explains, from refusals alone: a number of slots, or a rate. */
export class HiddenLimit {
  private limit: HiddenLimitMemory | undefined;
  private expectedCallsPerMs = 0;
  private startedAt: number | undefined;
  private answersSinceRefusal = 0;
  private last: { sentAt: number; seenAt: number; calls: number; refusals: number } | undefined;
  private busyAtRefusal = { size: 0, repeats: 0 };
  private consecutiveRefusals = 0;
  private backOffUntil = -Infinity;
  private readonly spacing = new Spacing();

  constructor(
    private readonly lanes: number,
    memory?: HiddenLimitMemory,
  ) {
    this.limit = memory;
  }

  wait(inFlight: number, now: number): number {
    if (inFlight >= this.slots()) return Infinity;
    return Math.max(this.backOffUntil - now, this.spacing.wait(now));
  }

  take(now: number): void {
    this.startedAt ??= now;
    this.spacing.take(1 / this.callsPerMs(now), now);
  }

  /** Speeds up the initial ramp. */
  expect(callsPerMs: number): void {
    if (this.limit || callsPerMs <= this.expectedCallsPerMs) return;
    this.expectedCallsPerMs = callsPerMs;
    this.spacing.clear();
  }

  answered(): void {
    this.answersSinceRefusal++;
  }

  /** `refusals` counts those that came before this one. */
  refused(ticket: Ticket, refusals: number, now: number): void {
    const busy = Math.max(0, ticket.inFlight - (refusals - ticket.refusals));
    const kind = this.classify(busy);
    this.answersSinceRefusal = 0;
    // Calls that were in flight when we last slowed down were refused for the same cause, so do not slow down again.
    if (this.limit && this.last && ticket.sentAt < this.last.seenAt) {
      this.limit = { ...this.limit, kind, slots: busy };
      return;
    }

    // The server had no room at either refusal, so what passed between them is its rate.
    const since = this.last ?? { sentAt: this.startedAt ?? 0, calls: 1, refusals: 0 };
    const refusedBetween = refusals - since.refusals;
    const passed = ticket.sent.calls - since.calls - refusedBetween;
    this.last = { sentAt: ticket.sentAt, seenAt: now, calls: ticket.sent.calls, refusals };
    this.consecutiveRefusals = passed > 0 ? 0 : this.consecutiveRefusals + 1;

    const before = this.limit ?? { callsPerMs: INITIAL_CALLS_PER_MS, patience: MIN_PATIENCE };
    if (passed > 0) {
      const spent = passed + Math.min(REFUSAL_COST * refusedBetween, 3 * passed);
      const callsPerMs = spent / Math.max(1, ticket.sentAt - since.sentAt);
      const agrees = kind === 'slots' || Math.abs(Math.log(callsPerMs / before.callsPerMs)) < 0.3;
      const patience = this.limit && agrees ? Math.min(1, 2 * before.patience) : before.patience;
      this.limit = { kind, slots: busy, callsPerMs, patience };
      return;
    }
    // Nothing passed. This may be an outage, so halve the rate only a few times, and then rely on the back-off.
    const callsPerMs = this.consecutiveRefusals <= 3 ? before.callsPerMs / 2 : before.callsPerMs;
    this.limit = { kind, slots: busy, callsPerMs, patience: Math.max(MIN_PATIENCE, before.patience / 2) };
    this.backOffUntil = now + Math.min(MAX_BACKOFF_MS, 100 * 2 ** this.consecutiveRefusals);
  }

  memory(): HiddenLimitMemory | undefined {
    return this.limit;
  }

  /** A slot limit refuses at the same number of calls in flight each time; a rate limit refuses at any number. */
  private classify(busy: number): HiddenLimitMemory['kind'] {
    const wasRate = this.limit?.kind === 'rate';
    const alike = Math.abs(busy - this.busyAtRefusal.size) <= this.busyAtRefusal.size * (wasRate ? 0.02 : 0.1);
    this.busyAtRefusal = alike
      ? { size: this.busyAtRefusal.size, repeats: this.busyAtRefusal.repeats + 1 }
      : { size: busy, repeats: 0 };
    if (busy === 0) return 'rate';
    if (wasRate) return this.busyAtRefusal.repeats >= 6 ? 'slots' : 'rate';
    return alike || !this.last ? 'slots' : 'rate';
  }

  private slots(): number {
    if (this.limit?.kind !== 'slots') return Infinity;
    return (
      this.limit.slots +
      Math.floor((this.answersSinceRefusal / ((PROBE_ANSWERS / this.lanes) * this.limit.patience)) ** 2)
    );
  }

  private callsPerMs(now: number): number {
    const sinceRefusalMs = now - Math.max(this.backOffUntil, this.last?.seenAt ?? this.startedAt ?? now);
    if (!this.limit) {
      const ramp = INITIAL_CALLS_PER_MS * (1 + sinceRefusalMs / RAMP_STEP_MS) ** 2;
      return Math.max(ramp, this.expectedCallsPerMs) / this.lanes;
    }
    const { kind, callsPerMs, patience } = this.limit;
    if (kind === 'slots' && this.busyAtRefusal.repeats > 0) return Infinity;
    // Start just below the rate that was admitted, and speed up the longer nothing is refused.
    // With several lanes each speeds up sooner, to use quota that another leaves.
    const probeMs = (patience * Math.max(PROBE_MS, PROBE_CALLS / callsPerMs)) / this.lanes;
    return 0.9 * callsPerMs * 1.2 ** (sinceRefusalMs / probeMs);
  }
}

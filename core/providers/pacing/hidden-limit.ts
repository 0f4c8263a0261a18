import type { Ticket } from './calls';
import { RateProbe, START_SHARE } from './rate-probe';
import { Spacing } from './spacing';

const INITIAL_CALLS_PER_MS = 0.02;
const RAMP_STEP_MS = 400;
const BACKOFF_MS = 70;
const MAX_BACKOFF_MS = 8000;
/** One more slot is tried after this many answers. */
const PROBE_ANSWERS = 40;
/** What is left of the rate after each refusal in a row. The first may only be the cost of earlier refusals. */
const SLOWDOWNS = [0.85, 0.35, 0.35];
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
  private hasAnswered = false;
  private answersSinceRefusal = 0;
  private last: { sentAt: number; seenAt: number; calls: number; refusals: number } | undefined;
  private busyAtRefusal = { size: 0, repeats: 0 };
  private consecutiveRefusals = 0;
  private backOffUntil = -Infinity;
  private probe = new RateProbe();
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
    const gapMs = 1 / this.callsPerMs(now);
    this.spacing.take(gapMs, now);
    if (this.limit) this.probe.grow(gapMs, this.limit.patience, this.lanes, now);
  }

  /** Speeds up the initial ramp. */
  expect(callsPerMs: number): void {
    if (this.limit || callsPerMs <= this.expectedCallsPerMs) return;
    this.expectedCallsPerMs = callsPerMs;
    this.spacing.clear();
  }

  answered(): void {
    if (!this.hasAnswered && this.limit?.kind === 'slots') this.backOffUntil = -Infinity;
    this.hasAnswered = true;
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

    const { probe } = this;
    this.probe = new RateProbe();
    const before = this.limit ?? { callsPerMs: INITIAL_CALLS_PER_MS, patience: MIN_PATIENCE };
    if (passed > 0) {
      const spent = passed + Math.min(REFUSAL_COST * refusedBetween, 2 * passed);
      const callsPerMs = probe.limitFrom(spent / Math.max(1, ticket.sentAt - since.sentAt), before.callsPerMs);
      const agrees = kind === 'slots' || Math.abs(Math.log(callsPerMs / before.callsPerMs)) < 0.2;
      const patience = this.limit && agrees ? Math.min(1, 2 * before.patience) : before.patience;
      this.limit = { kind, slots: busy, callsPerMs, patience };
      // The refused call may have been charged, so the next one waits a whole gap.
      this.backOffUntil = ticket.sentAt + 1 / (START_SHARE * callsPerMs);
      return;
    }
    // Nothing passed. This may be an outage, so lower the rate only a few times, and then rely on the back-off.
    const callsPerMs = before.callsPerMs * (SLOWDOWNS[this.consecutiveRefusals - 1] ?? 1);
    const patience = this.consecutiveRefusals > 1 ? Math.max(MIN_PATIENCE, before.patience / 2) : before.patience;
    this.limit = { kind, slots: busy, callsPerMs, patience };
    this.backOffUntil = now + Math.min(MAX_BACKOFF_MS, BACKOFF_MS * 2 ** this.consecutiveRefusals);
  }

  memory(): HiddenLimitMemory | undefined {
    return this.limit;
  }

  /** A slot limit refuses at the same number of calls in flight each time; a rate limit refuses at any number. */
  private classify(busy: number): HiddenLimitMemory['kind'] {
    const wasRate = this.limit?.kind === 'rate';
    const { size, repeats } = this.busyAtRefusal;
    // A lane's part of the slots varies. Alone and with no answer yet, no slot has been freed, so it cannot.
    const slotsTolerance = this.lanes > 1 ? 0.6 : this.hasAnswered ? 0.1 : 0;
    const alike = Math.abs(busy - size) <= size * (wasRate ? 0.02 : slotsTolerance);
    // A rate also refuses at one number for as long as nothing is answered.
    const isEvidence = !wasRate || this.answersSinceRefusal > 0;
    this.busyAtRefusal = alike ? { size, repeats: repeats + Number(isEvidence) } : { size: busy, repeats: 0 };
    if (busy === 0) return 'rate';
    if (wasRate) return this.busyAtRefusal.repeats >= 6 ? 'slots' : 'rate';
    return alike || !this.last ? 'slots' : 'rate';
  }

  /** Until the first answer, slots cannot be told from a rate, and to wait for a slow answer would waste a rate. */
  private get limitsSlots(): boolean {
    return this.limit?.kind === 'slots' && (this.hasAnswered || !this.last);
  }

  private slots(): number {
    if (!this.limit || !this.limitsSlots) return Infinity;
    const probeAnswers = (PROBE_ANSWERS * this.limit.patience) / Math.sqrt(this.lanes);
    return this.limit.slots + Math.floor((this.answersSinceRefusal / probeAnswers) ** 2);
  }

  private callsPerMs(now: number): number {
    if (!this.limit) {
      const ramp = INITIAL_CALLS_PER_MS * (1 + (now - (this.startedAt ?? now)) / RAMP_STEP_MS) ** 2;
      return Math.max(ramp, this.expectedCallsPerMs) / this.lanes;
    }
    if (this.limitsSlots && this.busyAtRefusal.repeats > 0) return Infinity;
    return this.limit.callsPerMs * this.probe.share;
  }
}

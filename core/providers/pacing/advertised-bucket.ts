import type { Load, Ticket } from './calls';
import type { Meter } from './meters';
import { Spacing } from './spacing';

const MINUTE_MS = 60_000;
/** Providers let at least a second's quota be spent at once. */
const MIN_BURST_MS = 1000;
/** A refusal is attributed to a bucket that was at least this full. */
const NEARLY_FULL = 0.75;

export interface BucketMemory {
  perMinute: number;
  depth?: number;
  drainPerMs?: number;
}

/** What one reply's headers said, in this lane's share. */
interface Observation {
  at: number;
  used: number;
  overflowed: boolean;
  /** The cost of every call sent by then, less the refused. */
  admitted: number;
}

/**
 * A local model of one advertised quota, as a leaky bucket: calls fill it and time drains it.
 * Every amount is this lane's share, so that lanes together correct an error once.
 */
export class AdvertisedBucket {
  perMinute: number;
  /** How much the server lets us spend at once. Headers do not say; the first refusal does. */
  private depth: number | undefined;
  private deepestAdmitted = 0;
  /** Measured, so it takes in both other users of the key and errors in our token estimate. */
  private drainPerMs: number;
  private emptyAt = -Infinity;
  private refusedCost = 0;
  private latest: Observation | undefined;
  private latestCall = 0;
  private period: { start: Observation; ranEmpty: boolean } | undefined;
  private readonly spacing = new Spacing();

  constructor(
    readonly meter: Meter,
    private readonly lanes: number,
    memory: BucketMemory,
  ) {
    this.perMinute = memory.perMinute;
    this.depth = memory.depth;
    this.drainPerMs = memory.drainPerMs ?? this.sharePerMs;
  }

  wait(load: Load, now: number): number {
    const cost = this.meter.cost(load);
    // A call larger than the bucket waits until it is empty, and a little longer for jitter.
    const room = Math.max(this.usableDepth() - cost, -0.01 * cost);
    return Math.max(this.emptyAt - room / this.drainPerMs - now, this.spacing.wait(now));
  }

  take(load: Load, now: number): void {
    const cost = this.meter.cost(load);
    const used = Math.max(0, this.emptyAt - now) * this.drainPerMs;
    this.emptyAt = now + (used + cost) / this.drainPerMs;
    // Fill gradually: whatever is on its way when the bucket proves full is refused.
    this.spacing.take(cost / (2 * this.drainPerMs + used / 2000), now);
  }

  setLimit(perMinute: number): void {
    const change = perMinute / this.perMinute;
    this.perMinute = perMinute;
    this.drainPerMs *= change;
    this.deepestAdmitted *= change;
    if (this.depth !== undefined) this.depth *= change;
  }

  /** Corrects the model by what remained when `ticket` arrived. Returns whether the bucket was full enough to refuse it. */
  observe(ticket: Ticket, remaining: number, refused: boolean, sent: Load, now: number): boolean {
    const cost = this.meter.cost(ticket.load);
    const used = Math.max(0, this.perMinute - remaining) / this.lanes;
    const knownDepth = Math.max(this.deepestAdmitted, this.sharePerMs * MIN_BURST_MS);
    const overflowed = refused && used + cost / this.lanes > NEARLY_FULL * knownDepth;
    if (refused) this.refusedCost += cost;
    else this.deepestAdmitted = Math.max(this.deepestAdmitted, used - cost / this.lanes);
    if (overflowed) this.depth = Math.max(used - 1 / this.lanes, this.deepestAdmitted);

    if (ticket.sent.calls > this.latestCall) {
      const sentByThen = this.meter.cost(ticket.sent);
      const observation = { at: ticket.sentAt, used, overflowed, admitted: sentByThen - this.refusedCost };
      this.measureDrain(observation, cost, now);
      this.latest = observation;
      this.latestCall = ticket.sent.calls;
      // `remaining` is rounded down, by up to one.
      const surelyUsed = Math.max(used - 1 / this.lanes, Math.min(used, cost));
      this.emptyAt = ticket.sentAt + (surelyUsed + this.meter.cost(sent) - sentByThen) / this.drainPerMs;
    }
    return overflowed;
  }

  memory(): BucketMemory {
    return { perMinute: this.perMinute, depth: this.depth, drainPerMs: this.drainPerMs };
  }

  private get sharePerMs(): number {
    return this.perMinute / MINUTE_MS / this.lanes;
  }

  private usableDepth(): number {
    if (!this.latest) return (this.drainPerMs * MIN_BURST_MS) / 2;
    if (this.depth === undefined) return this.perMinute / this.lanes;
    // The more of the quota goes to others, the less the model can be trusted.
    const othersShare = Math.max(0, 1 - this.drainPerMs / (this.perMinute / MINUTE_MS));
    const margin = this.sharePerMs * (150 + 1000 * othersShare);
    return this.depth - Math.min(margin, this.depth / 2);
  }

  private measureDrain(observation: Observation, cost: number, now: number): void {
    const shortestMs = Math.max(1000, (4 * cost) / this.drainPerMs);
    if (!this.period || !this.latest || observation.at - this.latest.at > 2 * shortestMs) {
      this.period = { start: observation, ranEmpty: false };
      return;
    }
    const usedByAll = observation.used * this.lanes;
    const seenEmpty = usedByAll <= cost + 1;
    const leftIdle =
      drained(this.latest, observation) + observation.used < this.drainPerMs * (observation.at - this.latest.at);
    this.period.ranEmpty ||= seenEmpty || leftIdle;

    const { start, ranEmpty } = this.period;
    const elapsed = observation.at - start.at;
    if (elapsed < Math.max(shortestMs, (now - observation.at) / 4)) return;
    this.period = { start: observation, ranEmpty: false };

    const measured = drained(start, observation) / elapsed;
    if (!ranEmpty || observation.overflowed) {
      this.drainPerMs = Math.max((this.drainPerMs + Math.max(0, measured)) / 2, this.sharePerMs / 50);
      return;
    }
    // An empty bucket drains nothing, so the measure is only a lower bound. It also shows what the call really cost.
    const overestimate = Math.max(1, cost / Math.max(1, usedByAll));
    const ceiling = (overestimate * this.perMinute) / MINUTE_MS;
    this.drainPerMs = Math.max(this.drainPerMs, seenEmpty ? Math.min(1.5 * measured, ceiling) : measured);
  }
}

const drained = (from: Observation, to: Observation) => to.admitted - from.admitted - (to.used - from.used);

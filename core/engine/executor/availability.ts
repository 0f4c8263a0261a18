import { FAILURE_KINDS, type Failure } from '../../providers/replies/failures';

/** This many calls, sent one after another, must all fail. Among calls that fail at random, that hardly happens. */
const FAILED_IN_A_ROW = 8;
const PROBE_INTERVAL_MS = 500;
const MAX_REMEMBERED = 10_000;

/**
 * Notices that a model is down, so that its fallback gets rows at once, and that it is back.
 * Failures come back faster than answers, so calls are counted in the order in which they were sent.
 */
export class Availability {
  /** The failure that the model is down with. */
  public outage?: Failure;
  private readonly failed = new Set<number>();
  private sent = 0;
  /** While it is down, only calls from this number on say anything new. */
  private downSince = 0;
  private nextProbeAt = 0;

  /** Whether a call should go to the model. While it is down, one at a time does. */
  public isWorthTrying(now: number): boolean {
    return !this.outage || now >= this.nextProbeAt;
  }

  /** Returns the call's number. */
  public send(): number {
    if (this.outage) this.nextProbeAt = Number.POSITIVE_INFINITY;
    return this.sent++;
  }

  /** Returns whether this call shows that the model is back. */
  public settle(number: number, failure: Failure | undefined, now: number): boolean {
    const isUnavailable = failure && failure.code !== 'throttled' && FAILURE_KINDS[failure.code].scope !== 'request';
    if (this.outage && number >= this.downSince) {
      this.outage = isUnavailable ? failure : undefined;
      this.nextProbeAt = now + PROBE_INTERVAL_MS;
      return !isUnavailable;
    }
    if (!isUnavailable || this.outage) return false;
    if (this.failed.size > MAX_REMEMBERED) this.failed.clear();
    this.failed.add(number);
    let [first, last] = [number, number];
    while (this.failed.has(first - 1)) first--;
    while (this.failed.has(last + 1)) last++;
    if (last - first + 1 < FAILED_IN_A_ROW) return false;
    this.failed.clear();
    this.outage = failure;
    this.downSince = this.sent;
    this.nextProbeAt = now + PROBE_INTERVAL_MS;
    return false;
  }
}

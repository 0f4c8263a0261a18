/** Timers fire late, so a call may make up for this much lost time. */
const CATCH_UP_MS = 25;

/** Spreads calls evenly over time. */
export class Spacing {
  private nextAt = -Infinity;

  wait(now: number): number {
    return this.nextAt - now;
  }

  /** Keeps the next call `gapMs` behind the one that goes now. */
  take(gapMs: number, now: number): void {
    const dueAt = this.nextAt === -Infinity ? now : Math.max(this.nextAt, now - CATCH_UP_MS);
    this.nextAt = dueAt + gapMs;
  }

  /** Lets the next call go at once. */
  clear(): void {
    this.nextAt = -Infinity;
  }
}

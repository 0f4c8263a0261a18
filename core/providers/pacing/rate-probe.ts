/** After a refusal, calls go at this share of the limit. */
export const START_SHARE = 0.94;
/** A step is one call, or this long where calls are more frequent. The rate grows only while calls are sent. */
const STEP_MS = 200;
const MIN_GROWTH = 0.008;
const ACCELERATION = 0.12;
/** Whatever is on its way when the limit is reached is refused, so the rate takes nine steps to double. */
const MAX_GROWTH = 0.08;

/** 1 at a call a second or fewer, where a server may allow no burst at all, and near 0 at high rates. */
const sparseness = (gapMs: number) => Math.min(1, gapMs / 1000);

/** Raises a rate from one refusal to the next: slowly near the known limit, and quickly once well past it. */
export class RateProbe {
  private growth = 1;
  /** The calls of about the last second. Another rule may hold them far below the rate that this one allows. */
  private recent = { calls: 0, at: -Infinity };

  /** The rate to send at, as a share of the known limit. */
  get share(): number {
    return START_SHARE * this.growth;
  }

  /** Counts a call that is `gapMs` ahead of the next. */
  grow(gapMs: number, patience: number, lanes: number, now: number): void {
    this.recent = { calls: 1 + this.recent.calls * Math.exp((this.recent.at - now) / 1000), at: now };
    // Several lanes each speed up sooner, to use quota that another leaves.
    // One lane with sparse calls speeds up later, as each refusal costs it a whole call's time.
    const eagerness = lanes > 1 ? lanes ** 0.85 : 1 - 0.8 * patience * sparseness(gapMs);
    const perStep = (MIN_GROWTH * eagerness) / patience + ACCELERATION * (this.growth - 1) ** 2;
    this.growth *= 1 + Math.min(MAX_GROWTH, perStep) * Math.min(1, gapMs / STEP_MS);
  }

  /**
   * The limit, given the mean rate that passed during this probe and the limit that was known before it.
   * The mean falls short when the probe began well below the limit, as a server saves up only so much unused quota.
   */
  limitFrom(meanPerMs: number, knownPerMs: number): number {
    const sparse = sparseness(1 / meanPerMs);
    const withNoBurst = meanPerMs * Math.min(1.4, this.growth) ** (sparse / 2);
    const afterLongRise = (1 - sparse) * Math.min((knownPerMs * (this.growth - 1)) / 2, this.recent.calls / 1000);
    return Math.max(withNoBurst, afterLongRise);
  }
}

import { AdvertisedBucket, type BucketMemory } from './advertised-bucket';
import type { Feedback, Load, Ticket } from './calls';
import { METERS, type Meter, readCount } from './meters';

/** Keyed by the header that states the limit. */
export type QuotaMemory = Record<string, BucketMemory>;

/** Every limit that the server's headers have named. */
export class AdvertisedQuota {
  private readonly buckets: AdvertisedBucket[] = [];

  constructor(
    private readonly lanes: number,
    memory: QuotaMemory = {},
  ) {
    for (const meter of METERS) {
      const remembered = memory[meter.limitHeader];
      if (remembered) this.buckets.push(new AdvertisedBucket(meter, lanes, remembered));
    }
  }

  wait(load: Load, now: number): number {
    return this.buckets.reduce((longest, bucket) => Math.max(longest, bucket.wait(load, now)), 0);
  }

  take(load: Load, now: number): void {
    for (const bucket of this.buckets) bucket.take(load, now);
  }

  /** Reads a reply's headers. Returns whether they account for its refusal. */
  observe(ticket: Ticket, { outcome, headers }: Feedback, sent: Load, now: number): boolean {
    let explained = false;
    for (const meter of METERS) {
      const perMinute = readCount(headers, meter.limitHeader);
      if (!perMinute) continue;
      const bucket = this.bucketFor(meter, perMinute);
      const remaining = readCount(headers, meter.remainingHeader);
      if (remaining === undefined) continue;
      if (bucket.observe(ticket, remaining, outcome === 'throttled', sent, now)) explained = true;
    }
    return explained;
  }

  /** How many calls like this one the quota gives a lane each millisecond; 0 if none is advertised. */
  callsPerMs(load: Load): number {
    if (this.buckets.length === 0) return 0;
    const perMinute = Math.min(...this.buckets.map((bucket) => bucket.perMinute / bucket.meter.cost(load)));
    return perMinute / 60_000 / this.lanes;
  }

  /** The tightest limit in that unit. */
  perMinute(unit: Meter['unit']): number | undefined {
    const limits = this.buckets.filter(({ meter }) => meter.unit === unit).map((bucket) => bucket.perMinute);
    return limits.length > 0 ? Math.min(...limits) : undefined;
  }

  memory(): QuotaMemory {
    return Object.fromEntries(this.buckets.map((bucket) => [bucket.meter.limitHeader, bucket.memory()]));
  }

  private bucketFor(meter: Meter, perMinute: number): AdvertisedBucket {
    let bucket = this.buckets.find((known) => known.meter === meter);
    if (!bucket) {
      bucket = new AdvertisedBucket(meter, this.lanes, { perMinute });
      this.buckets.push(bucket);
    }
    bucket.setLimit(perMinute);
    return bucket;
  }
}

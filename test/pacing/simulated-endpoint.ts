const DEFAULTS = {
  charge: 'sum',
  charactersPerToken: 4,
  burstSeconds: 1,
  refusalCost: 0.5,
  refusalMs: 150,
  rivalShare: 0,
  rivalAfterSeconds: 0,
  rivalUntilSeconds: Infinity,
  outageSeconds: [0, 0],
  dropSeconds: [0, 0],
  dropFactor: 1,
  slots: 0,
  headers: 'openai',
  latencyMs: 600,
  sigma: 0.5,
  jitterMs: 2,
  faults: 0,
  seed: 1,
};

function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const drawLatencyMs = ({ latencyMs, sigma }, random) =>
  latencyMs * Math.exp(sigma * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()));

function tokensCharged({ charge, charactersPerToken }, characters, cap) {
  const prompt = Math.ceil(characters / charactersPerToken);
  return charge === 'max' ? Math.max(prompt, cap) : prompt + cap;
}

const bucketSize = (perMinute, { burstSeconds }) => ({
  perMinute,
  perMs: perMinute / 60_000,
  capacity: Math.max(1, (perMinute / 60) * burstSeconds),
});

const during = ([from, to], now) => now >= from * 1000 && now < to * 1000;

const OUTPUT_TOKENS = 16;

const openAi = (name, limit, left) => ({
  [`x-ratelimit-limit-${name}`]: `${limit}`,
  [`x-ratelimit-remaining-${name}`]: `${left}`,
});

const HEADERS = {
  openai: openAi,
  azure: openAi,
  anthropic: (name, limit, left) => ({
    [`anthropic-ratelimit-${name}-limit`]: `${limit}`,
    [`anthropic-ratelimit-${name}-remaining`]: `${left}`,
  }),
  unknown: (name) => openAi(name, -1, -1),
  'limit-only': (name, limit) => openAi(name, limit, -1),
  none: () => ({}),
};

/**
 * Meters calls as bench/metered-endpoint.mjs does. A profile may also set `projectTpm`, `inputTpm`, `outputTpm`,
 * `unadvertised` (a quota left out of the headers), `rivalUntilSeconds`, `outageSeconds` ([from, to]), `jitterMs`,
 * and `dropSeconds` ([from, to]), during which every quota is divided by `dropFactor`. With `staleHeaders`,
 * the headers go on stating the full quota.
 */
export class SimulatedEndpoint {
  calledAt = [];
  refusals = 0;
  peakInFlight = 0;
  private inFlight = 0;
  private refilledAt = 0;
  private profile;
  private random;
  private buckets;
  private slotFreeAt;

  constructor(options) {
    const profile = { ...DEFAULTS, ...options };
    const tokens = (size) => tokensCharged(profile, size.promptCharacters, size.outputCap ?? OUTPUT_TOKENS);
    this.profile = profile;
    this.random = seededRandom(profile.seed);
    this.slotFreeAt = Array(profile.slots).fill(0);
    this.buckets = [
      ['requests', profile.rpm, () => 1],
      ['tokens', profile.tpm, tokens],
      ['project-tokens', profile.projectTpm, tokens],
      ['input-tokens', profile.inputTpm, (size) => tokens({ ...size, outputCap: 0 })],
      ['output-tokens', profile.outputTpm, () => OUTPUT_TOKENS],
    ]
      .filter(([, perMinute]) => perMinute)
      .map(([name, quota, cost]) => ({ name, quota, cost, level: Infinity, ...bucketSize(quota, profile) }));
  }

  call(size, clock) {
    const { profile, buckets } = this;
    this.calledAt.push(clock.now);
    if (during(profile.outageSeconds, clock.now)) return this.refuse({});

    this.refill(Math.max(this.refilledAt, clock.now + this.random() * profile.jitterMs));
    const waitMs = Math.max(0, ...buckets.map((b) => (Math.min(b.cost(size), b.capacity) - b.level) / b.perMs));
    if (waitMs > 0 || (profile.slots > 0 && !profile.queues && this.inFlight >= profile.slots)) {
      if (profile.rpm) buckets[0].level = Math.max(0, buckets[0].level - profile.refusalCost);
      return this.refuse(this.headers(), this.retryAfterMs(waitMs));
    }

    for (const bucket of buckets) bucket.level -= bucket.cost(size);
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);
    const afterMs = this.drawDelay(clock.now);
    clock.after(afterMs, () => this.inFlight--);
    if (this.random() < profile.faults) return { afterMs, feedback: { outcome: 'failed', headers: {} } };
    const inputTokens = Math.ceil(size.promptCharacters / profile.charactersPerToken);
    const usage = { inputTokens, outputTokens: OUTPUT_TOKENS };
    return { afterMs, feedback: { outcome: 'answered', headers: this.headers(), usage } };
  }

  /** The time that a client who knew the profile could expect. */
  fastestMs(rows) {
    const { slots, latencyMs, sigma, faults, rivalShare, rivalAfterSeconds, rivalUntilSeconds } = this.profile;
    const calls = rows.length / (1 - faults);
    const total = (bucket) => rows.reduce((sum, size) => sum + bucket.cost(size), 0) / (1 - faults);
    const alone = Math.max(0, ...this.buckets.map((bucket) => (total(bucket) - bucket.capacity) / bucket.perMs));
    const rivalled = Math.min(
      Math.max(0, alone - rivalAfterSeconds * 1000) / (1 - rivalShare),
      (rivalUntilSeconds - rivalAfterSeconds) * 1000,
    );
    const seated = slots && (calls / slots - 1) * latencyMs * Math.exp(sigma ** 2 / 2);
    const lastCall = Math.max(alone + rivalled * rivalShare, seated);
    return lastCall + this.tailMs(lastCall / calls, Math.min(calls, 500));
  }

  private tailMs(gapMs, calls) {
    const random = seededRandom(1);
    const slowest = () =>
      Math.max(...Array.from({ length: calls }, (_, back) => drawLatencyMs(this.profile, random) - back * gapMs));
    return Array.from({ length: 20 }, slowest).reduce((sum, ms) => sum + ms) / 20;
  }

  private refill(now) {
    const { rivalShare, rivalAfterSeconds, rivalUntilSeconds, dropSeconds, dropFactor } = this.profile;
    const share = now > rivalAfterSeconds * 1000 && now < rivalUntilSeconds * 1000 ? 1 - rivalShare : 1;
    for (const bucket of this.buckets) {
      Object.assign(bucket, bucketSize(bucket.quota / (during(dropSeconds, now) ? dropFactor : 1), this.profile));
      bucket.level = Math.min(bucket.capacity, bucket.level + (now - this.refilledAt) * bucket.perMs * share);
    }
    this.refilledAt = now;
  }

  private headers() {
    const headers = {};
    for (const { name, quota, perMinute, capacity, level } of this.buckets) {
      const limit = this.profile.staleHeaders ? quota : perMinute;
      const left = Math.max(0, Math.floor(limit - (capacity - level)));
      if (name !== this.profile.unadvertised) Object.assign(headers, HEADERS[this.profile.headers](name, limit, left));
    }
    return headers;
  }

  private retryAfterMs(waitMs) {
    if (!waitMs || this.profile.headers === 'none') return undefined;
    return this.profile.headers === 'anthropic' ? Math.ceil(waitMs / 1000) * 1000 : Math.ceil(waitMs);
  }

  private refuse(headers, retryAfterMs?) {
    this.refusals++;
    return { afterMs: this.profile.refusalMs, feedback: { outcome: 'throttled', headers, retryAfterMs } };
  }

  private drawDelay(now) {
    const latency = drawLatencyMs(this.profile, this.random);
    if (!this.profile.queues) return latency;
    const slot = this.slotFreeAt.indexOf(Math.min(...this.slotFreeAt));
    this.slotFreeAt[slot] = Math.max(now, this.slotFreeAt[slot]) + latency;
    return this.slotFreeAt[slot] - now;
  }
}

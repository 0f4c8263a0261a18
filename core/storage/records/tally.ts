import type { StatedLimits } from '../../providers/pacing/pacer';
import type { Bill } from '../../providers/prices/spend';

const MAX_SAMPLES = 240;
/** Latencies are counted in steps of a quarter doubling. */
const STEPS_PER_DOUBLING = 4;

export interface Counts {
  answered: number;
  /** Among `answered`. */
  byFallback: number;
  failed: number;
  throttled: number;
  /** What the provider reported, for answers and for paid failures alike. */
  inputTokens: number;
  outputTokens: number;
  usd: number;
}

/** What a lane has done, for progress, metrics and the report. */
export interface Tally extends Counts {
  /** The counts so far at moments (epoch milliseconds) spread over the lane's life. */
  timeline: (Counts & { readonly at: number })[];
  /** Answers by latency step; see `latencyOfStep`. */
  readonly latencies: Record<number, number>;
  /** The failure that every recent call has had, while they are being tried again. */
  retrying?: string;
  /** Set while every reply since the last answer has been throttling. Times are in epoch milliseconds. */
  throttling?: { readonly since: number; readonly retryAt?: number; readonly message: string };
  /** As the provider advertises it. */
  quota?: StatedLimits;
}

export function newTally(): Tally {
  return { ...sumCounts([]), timeline: [], latencies: {} };
}

export function sumCounts(all: readonly Counts[]): Counts {
  return countsFrom((name) => all.reduce((total, counts) => total + counts[name], 0));
}

export function countsSince(earlier: Counts, later: Counts): Counts {
  return countsFrom((name) => later[name] - earlier[name]);
}

function countsFrom(count: (name: keyof Counts) => number): Counts {
  return {
    answered: count('answered'),
    byFallback: count('byFallback'),
    failed: count('failed'),
    throttled: count('throttled'),
    inputTokens: count('inputTokens'),
    outputTokens: count('outputTokens'),
    usd: count('usd'),
  };
}

export function countBill(tally: Tally, { inputTokens, outputTokens, usd = 0 }: Bill): void {
  tally.inputTokens += inputTokens;
  tally.outputTokens += outputTokens;
  tally.usd += usd;
}

export function countLatency({ latencies }: Tally, milliseconds: number): void {
  const step = Math.round(Math.log2(Math.max(1, milliseconds)) * STEPS_PER_DOUBLING);
  latencies[step] = (latencies[step] ?? 0) + 1;
}

export function latencyOfStep(step: number): number {
  return 2 ** (step / STEPS_PER_DOUBLING);
}

/** Adds the present to the timeline, which stays short by dropping the sample closest to its neighbours. */
export function addToTimeline(tally: Tally): void {
  const { timeline } = tally;
  timeline.push({ at: Date.now(), ...sumCounts([tally]) });
  if (timeline.length <= MAX_SAMPLES) return;
  const gaps = timeline.slice(2).map((later, index) => later.at - (timeline[index]?.at ?? 0));
  timeline.splice(gaps.indexOf(Math.min(...gaps)) + 1, 1);
}

import type { LaneRecord } from '../../storage/records/round';
import { type Counts, latencyOfStep, type Tally } from '../../storage/records/tally';
import type { Bin, Timeline } from './data';

const MAX_STEPS = 120;
/** Lanes record their counts about this often, so shorter steps would show nothing more. */
const MIN_STEP_MS = 1000;

type Moment = Tally['timeline'][number];

/** Adds up the lanes of every round and attempt, which each took their samples at moments of their own. */
export function mergeTimelines(lanes: LaneRecord[]): Timeline {
  const { timelines, resumes, length } = inWorkingTime(lanes);
  const steps = Math.max(1, Math.min(MAX_STEPS, Math.floor(length / MIN_STEP_MS)));
  const total = (read: (counts: Counts) => number): number[] =>
    Array.from({ length: steps + 1 }, (_, step) =>
      timelines.reduce((sum, timeline) => sum + valueAt(timeline, length * (step / steps), read), 0),
    );
  return {
    seconds: length / 1000,
    resumes: resumes.map((at) => at / 1000),
    answered: total((counts) => counts.answered),
    throttled: total((counts) => counts.throttled),
    tokens: total((counts) => counts.inputTokens + counts.outputTokens),
    usd: total((counts) => counts.usd),
  };
}

/** Counts time from the start and cuts out the stretches in which no lane ran, as a resume may come days later. */
function inWorkingTime(lanes: LaneRecord[]): { timelines: Moment[][]; resumes: number[]; length: number } {
  const startOf = ({ tally }: LaneRecord): number => tally.timeline[0]?.at ?? 0;
  const started = lanes.filter(({ tally }) => tally.timeline.length > 0).sort((a, b) => startOf(a) - startOf(b));
  const timelines: Moment[][] = [];
  const attempts = new Map<number, number>();
  let idle = 0;
  let length = 0;
  for (const lane of started) {
    idle = Math.max(idle, startOf(lane) - length);
    const timeline = lane.tally.timeline.map((moment) => ({ ...moment, at: moment.at - idle }));
    timelines.push(timeline);
    if (!attempts.has(lane.attempt)) attempts.set(lane.attempt, startOf(lane) - idle);
    length = Math.max(length, timeline.at(-1)?.at ?? 0);
  }
  return { timelines, resumes: [...attempts.values()].slice(1), length };
}

/** Reads off the straight line between the samples on either side. */
function valueAt(timeline: Moment[], at: number, read: (counts: Counts) => number): number {
  const index = timeline.findLastIndex((moment) => moment.at <= at);
  const [before, after] = [timeline[index], timeline[index + 1]];
  if (!before) return 0;
  if (!after) return read(before);
  return read(before) + ((read(after) - read(before)) * (at - before.at)) / (after.at - before.at);
}

/** Every step from the quickest answer to the slowest, empty ones included. */
export function mergeLatencies(lanes: LaneRecord[]): Bin[] {
  const steps = [...new Set(lanes.flatMap(({ tally }) => Object.keys(tally.latencies)))].map(Number);
  const bins: Bin[] = [];
  for (let step = Math.min(...steps); step <= Math.max(...steps); step++) {
    const count = lanes.reduce((sum, { tally }) => sum + (tally.latencies[step] ?? 0), 0);
    bins.push({ value: latencyOfStep(step), count });
  }
  return bins;
}

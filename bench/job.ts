// Measures a deployed CompletionJob, and prints one JSON line per case. `ofLimit` is as in race.mjs, over the whole execution.
//
//   npm run bundle && npx tsx bench/job.ts [CASE...]
//
// It needs Linux, and the ministack that `npm run test:independent` installs.
import { TINY } from './measure.mjs';
import { DEFAULTS } from './metered-endpoint.mjs';
import { fastestSeconds } from './race.mjs';
import { billFor } from './support/aws-bill';
import { type Run, type Setting, withJob } from './support/deployed-job';

/** Three minutes of work. */
const QUOTA = sized({ rows: 15_000, rpm: 5000, latencyMs: 600 });
/** With a row of about 400 characters, which is also the reply, this makes 500 tokens in and 100 out. */
const INSTRUCTIONS = 'Sort the ticket by urgency and by team. '.repeat(40);

const CASES = {
  'one-lane': () => hold({ profile: QUOTA, turnSeconds: 100 }),
  'four-lanes': () => hold({ profile: QUOTA, turnSeconds: 100, lanes: 4 }),
  /** Filling this quota would take 2,000 connections. */
  descriptors: async () =>
    figuresOf(await runOnce({ profile: sized({ rows: 4000, rpm: 12_000, latencyMs: 10_000, sigma: 0.25 }) })),

  async cost() {
    const sample = async (profile) => ({
      rows: profile.rows,
      ...(await runOnce({ profile, instructions: INSTRUCTIONS })),
    });
    const [atQuota, atFullSpeed] = [await sample(QUOTA), await sample(sized({ rows: 100_000 }))];
    const bills = [100_000, 10_000_000].map((rows) => billFor(rows, atQuota, atFullSpeed));
    return { atQuota: figuresOf(atQuota), atFullSpeed: figuresOf(atFullSpeed), bills };
  },

  /** The second run reuses every answer, in its plan step. */
  'million-rows': () =>
    withJob({ profile: sized({ rows: 1_000_000 }) }, async (run) => ({
      first: figuresOf(await run()),
      second: figuresOf(await run()),
    })),
};

function sized(profile: Setting['profile']): Setting['profile'] {
  return TINY ? { ...profile, rows: 20, latencyMs: 10 } : profile;
}

function runOnce(setting: Setting) {
  return withJob(setting, (run) => run());
}

async function hold(setting: Setting) {
  const run = await runOnce(setting);
  const ofLimit = run.missing ? null : fastestSeconds({ ...DEFAULTS, ...setting.profile }) / run.seconds;
  return { ofLimit, ...figuresOf(run) };
}

function figuresOf({ seconds, missing, calls, s3, invocations }: Run) {
  if (missing > 0) process.exitCode = 1;
  const steps = {};
  for (const { step, ...measured } of invocations) {
    const sum = steps[step] ?? { invocations: 0, seconds: 0, cpuSeconds: 0, peakMb: 0, descriptors: 0 };
    steps[step] = {
      invocations: sum.invocations + 1,
      seconds: sum.seconds + measured.seconds,
      cpuSeconds: sum.cpuSeconds + measured.cpuSeconds,
      peakMb: Math.max(sum.peakMb, measured.peakMb),
      descriptors: Math.max(sum.descriptors, measured.descriptors),
    };
  }
  return { missing, seconds, calls, s3, steps };
}

async function main(names: string[]) {
  const rounded = (_: string, value: unknown) => (typeof value === 'number' ? Number(value.toFixed(3)) : value);
  for (const name of names) {
    if (!(name in CASES)) throw new Error(`There is no case ${name}; name any of ${Object.keys(CASES).join(', ')}`);
    console.log(JSON.stringify({ case: name, ...(await CASES[name]()) }, rounded));
  }
}

main(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES));

import type { JobSpec } from '../../contracts/job';
import { timeOfRun } from '../../contracts/run-id';
import type { JobRun } from '../../storage/job-files';

/** How far back to look for a complete run. */
const MAX_INCOMPLETE_RUNS = 30;

/** Of a job's earlier runs, those whose answers a new one may reuse, and from what time (epoch seconds). */
export async function reusableAmong(
  earlier: JobRun[],
  spec: Pick<JobSpec, 'dataset' | 'reuseSeconds' | 'retentionSeconds'>,
  fresh: boolean | undefined,
): Promise<{ runs: string[]; boughtSince: number }> {
  if (fresh ?? !spec.dataset) return { runs: [], boughtSince: 0 };
  const { recent } = await splitRuns(earlier, spec.reuseSeconds);
  // A run expires with its oldest answer, so reusing one that is nearly due would take fresh results with it.
  const boughtSince = spec.retentionSeconds ? Date.now() / 1000 - spec.retentionSeconds / 2 : 0;
  return { runs: recent.map(({ id }) => id), boughtSince };
}

/** Takes runs newest first. The recent ones are those in the window, and back to the last complete one. */
export async function splitRuns(runs: JobRun[], reuseSeconds: number): Promise<{ recent: JobRun[]; older: JobRun[] }> {
  let count = runs.filter(({ id }) => timeOfRun(id) >= Date.now() - reuseSeconds * 1000).length;
  for (const [index, run] of runs.slice(0, MAX_INCOMPLETE_RUNS).entries()) {
    const summary = await run.findSummary();
    count = Math.max(count, index + 1);
    if (summary && summary.succeeded > 0 && summary.skipped === 0 && summary.status !== 'failed') break;
  }
  return { recent: runs.slice(0, count), older: runs.slice(count) };
}

import type { JobSpec } from '../../contracts/job';
import { timeOfRun } from '../../contracts/run-id';
import type { ReuseCursor } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';

/** Bounds which earlier answers a deployed job reuses. */
export type ReuseWindow = Pick<JobSpec, 'reuseSeconds' | 'retentionSeconds'>;

/** Starts a search of these runs, newest first, for the answers that are within the window. */
export async function newReuseCursor(store: Store, runs: string[], window?: ReuseWindow): Promise<ReuseCursor> {
  const recent = window ? await countRecentRuns(store, runs, window) : runs.length;
  // A run expires with its oldest answer, so reusing one that is nearly due would take fresh results with it.
  const boughtSince = window?.retentionSeconds ? Date.now() / 1000 - window.retentionSeconds / 2 : 0;
  return { runs: runs.slice(0, recent), boughtSince, chunk: 0, parts: 0 };
}

/** Takes runs newest first. The recent ones are those in the window, and back to the last complete one. */
export async function countRecentRuns(store: Store, runs: string[], { reuseSeconds }: ReuseWindow): Promise<number> {
  let count = runs.filter((id) => timeOfRun(id) >= Date.now() - reuseSeconds * 1000).length;
  for (const [index, id] of runs.entries()) {
    const summary = await new RunFiles(store, id).findSummary();
    count = Math.max(count, index + 1);
    if (summary && summary.succeeded > 0 && summary.skipped === 0 && summary.status !== 'failed') break;
  }
  return count;
}

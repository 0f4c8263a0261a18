import { isRunning } from '../../core/aws/executions';
import { progressOf, type RunProgress } from '../../core/results/progress';
import { GroupMonth } from '../../core/storage/group-month';
import type { JobRun } from '../../core/storage/job-files';
import type { JobSummary } from '../../core/storage/records/job';
import { sumCounts } from '../../core/storage/records/tally';
import { summaryText } from '../runs/summary-text';
import type { RemoteJob } from './find';

/** A run that has no summary yet. `interrupted` means that its execution ended without writing one. */
export interface Unfinished {
  readonly run: string;
  readonly status: 'planning' | 'running' | 'interrupted';
  readonly attempt: number;
  readonly scheduledTime: string;
  /** Its progress, under the name that `status --json` prints. */
  readonly standing?: RunProgress;
  /** Set while other jobs' runs have reserved what it needs of its group's budget. */
  readonly waitsForGroup?: true;
}

export type RunState = JobSummary | Unfinished;

export async function stateOf(job: RemoteJob, run: JobRun): Promise<RunState> {
  const [{ attempt, execution, scheduledTime }, summary] = await Promise.all([run.readRequest(), run.findSummary()]);
  if (summary?.attempt === attempt) return summary;
  const [prepared, lanes, isActive] = await Promise.all([
    run.findPrepared(),
    run.readLanes(),
    isRunning(job.sfn, execution),
  ]);
  // A resume sends the rows that failed before again.
  const counts = sumCounts(lanes.map((lane) => (lane.attempt === attempt ? lane.tally : { ...lane.tally, failed: 0 })));
  const throttling = lanes.findLast((lane) => lane.attempt === attempt && lane.tally.throttling)?.tally.throttling;
  const progress = prepared?.stage === 'ready' ? progressOf(prepared, { ...counts, throttling }) : undefined;
  const status = !isActive ? 'interrupted' : progress ? 'running' : 'planning';
  const waitsForGroup = (status === 'running' && (await isWaitingForGroup(job, run, attempt))) || undefined;
  return { run: run.id, status, attempt, scheduledTime, standing: progress, waitsForGroup };
}

/** Its last part of the group's budget was too small, and it has no other. */
async function isWaitingForGroup({ group, member }: RemoteJob, run: JobRun, attempt: number): Promise<boolean> {
  const round = group && (await run.findRound());
  if (!group || !round?.isPartial || round.attempt !== attempt || (await run.findCollected(attempt))) return false;
  const { reservations } = await new GroupMonth(group.store).read();
  return reservations.length > 0 && reservations.every(({ job }) => job !== member);
}

export function isFinished(state: RunState): state is JobSummary {
  return 'finishedAt' in state;
}

export function jobSummaryText(summary: JobSummary): string {
  return summaryText(summary, { Results: summary.results, Report: summary.report });
}

import { isRunning } from '../../core/aws/executions';
import { progressOf, type RunProgress } from '../../core/results/progress';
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
}

export type RunState = JobSummary | Unfinished;

export async function stateOf({ sfn }: RemoteJob, run: JobRun): Promise<RunState> {
  const [{ attempt, execution, scheduledTime }, summary] = await Promise.all([run.readRequest(), run.findSummary()]);
  if (summary?.attempt === attempt) return summary;
  const [prepared, lanes, isActive] = await Promise.all([
    run.findPrepared(),
    run.readLanes(),
    isRunning(sfn, execution),
  ]);
  // A resume sends the rows that failed before again.
  const counts = sumCounts(lanes.map((lane) => (lane.attempt === attempt ? lane.tally : { ...lane.tally, failed: 0 })));
  const throttling = lanes.findLast((lane) => lane.attempt === attempt && lane.tally.throttling)?.tally.throttling;
  const progress = prepared?.stage === 'ready' ? progressOf(prepared, { ...counts, throttling }) : undefined;
  const status = !isActive ? 'interrupted' : progress ? 'running' : 'planning';
  return { run: run.id, status, attempt, scheduledTime, standing: progress };
}

export function isFinished(state: RunState): state is JobSummary {
  return 'finishedAt' in state;
}

export function jobSummaryText(summary: JobSummary): string {
  return summaryText(summary, { Results: summary.results, Report: summary.report });
}

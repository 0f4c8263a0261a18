import { DescribeExecutionCommand } from '@aws-sdk/client-sfn';
import type { JobRun, JobSummary } from '../../core/storage/job-files';
import { isPriced, settledAhead } from '../../core/storage/records/prepared';
import { sumCounts } from '../../core/storage/records/tally';
import type { RunProgress } from '../runs/progress';
import { summaryText } from '../runs/summary-text';
import type { RemoteJob } from './find';

/** A run that has no summary yet. `interrupted` means that its execution ended without writing one. */
export interface Unfinished {
  readonly run: string;
  readonly status: 'planning' | 'running' | 'interrupted';
  readonly attempt: number;
  readonly scheduledTime: string;
  readonly progress?: RunProgress;
}

export type RunState = JobSummary | Unfinished;

export async function stateOf({ sfn }: RemoteJob, run: JobRun): Promise<RunState> {
  const [{ attempt, execution, scheduledTime }, summary] = await Promise.all([run.readRequest(), run.findSummary()]);
  if (summary?.attempt === attempt) return summary;
  const [plan, lanes, described] = await Promise.all([
    run.findPlan(),
    run.readLanes(),
    sfn.send(new DescribeExecutionCommand({ executionArn: execution })).catch((error) => {
      if (error.name !== 'ExecutionDoesNotExist') throw error;
    }),
  ]);
  // A resume sends the rows that failed before again.
  const counts = sumCounts(lanes.map((lane) => (lane.attempt === attempt ? lane.tally : { ...lane.tally, failed: 0 })));
  const progress =
    plan?.stage === 'ready'
      ? { rows: plan.rows, settledAhead: settledAhead(plan), isPriced: isPriced(plan), counts }
      : undefined;
  const status = described?.status !== 'RUNNING' ? 'interrupted' : progress ? 'running' : 'planning';
  return { run: run.id, status, attempt, scheduledTime, progress };
}

export function isFinished(state: RunState): state is JobSummary {
  return 'finishedAt' in state;
}

export function jobSummaryText(summary: JobSummary): string {
  return summaryText(summary, { Results: summary.results, Report: summary.report });
}

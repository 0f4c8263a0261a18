import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Execution } from '../../core/contracts/steps';
import type { Summary } from '../../core/results/summary';
import type { JobSummary } from '../../core/storage/job-files';
import { EVENT_SOURCE, EVENT_TYPES } from '../../core/storage/layout';
import { job, METRICS_NAME, store } from './job';
import { stateMachineOf } from './lock';

const MAX_ERRORS = 5;

export interface PublicSummary extends Omit<Summary, 'version' | 'detail' | 'rejections' | 'missed' | 'errors'> {
  readonly job: string;
  readonly execution: string;
  readonly errors: { code: string; cause: string; count: number }[];
  /** The address of the whole summary. */
  readonly summary?: string;
}

/** A summary without what quotes a prompt or an answer, for events, logs and the execution's output. */
export function publicSummary(summary: Summary | JobSummary, execution: Execution): PublicSummary {
  const { version, detail, rejections, missed, errors, ...rest } = summary;
  return {
    job: METRICS_NAME,
    execution: execution.arn,
    ...rest,
    errors: errors.slice(0, MAX_ERRORS).map(({ code, cause, count }) => ({ code, cause, count })),
    summary: 'attempt' in summary ? store.address(job.run(summary.run).reportKey('summary.json')) : undefined,
  };
}

export async function announce(summary: PublicSummary, hasPassed: boolean): Promise<void> {
  const DetailType = hasPassed ? EVENT_TYPES.succeeded : EVENT_TYPES.failed;
  const entry = {
    Source: EVENT_SOURCE,
    DetailType,
    Resources: [stateMachineOf(summary.execution)],
    Detail: JSON.stringify(summary),
  };
  const { FailedEntryCount, Entries } = await new EventBridgeClient().send(new PutEventsCommand({ Entries: [entry] }));
  if (FailedEntryCount) throw new Error(`EventBridge refused the run's event (${Entries?.[0]?.ErrorCode})`);
}

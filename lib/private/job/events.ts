import * as events from 'aws-cdk-lib/aws-events';
import type * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { EVENT_SOURCE } from '../../../core/contracts/job';

export interface JobIdentity {
  readonly jobName: string;
  readonly inGroup: boolean;
  readonly stateMachine: sfn.IStateMachine;
}

/** The field `job` of an execution's input, which only a group's state machine takes. */
export function memberName({ inGroup, jobName }: JobIdentity): string | undefined {
  return inGroup ? jobName : undefined;
}

/** The pattern of one job's events of a type. */
export function eventsOf(job: JobIdentity, detailType: string): events.EventPattern {
  return {
    source: [EVENT_SOURCE],
    detailType: [detailType],
    resources: [job.stateMachine.stateMachineArn],
    detail: job.inGroup ? { job: [job.jobName] } : undefined,
  };
}

/** What a rule gives the state machine: the event, and in a group the job that it is for. */
export function eventInputFor(job: JobIdentity): events.RuleTargetInput | undefined {
  if (!job.inGroup) return undefined;
  const fields = ['id', 'time', 'source', 'detail-type', 'resources', 'detail'];
  const event = Object.fromEntries(fields.map((name) => [name, events.EventField.fromPath(`$.${name}`)]));
  return events.RuleTargetInput.fromObject({ job: job.jobName, ...event });
}

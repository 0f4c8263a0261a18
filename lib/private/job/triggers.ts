import { Aws, Token } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as scheduler from 'aws-cdk-lib/aws-scheduler';
import { StepFunctionsStartExecution } from 'aws-cdk-lib/aws-scheduler-targets';
import { Construct } from 'constructs';
import { EVENT_TYPES } from '../../../core/contracts/job';
import type { StartInput } from '../../../core/contracts/start-input';
import type { CompletionJobProps } from '../../completion-job-props';
import { fixedPrefixOf } from '../grants';
import { eventsOf, type JobIdentity, memberName } from './events';
import type { JobHost } from './host';
import { sharedRole } from './merged-grants';

/** Adds what starts a job, and returns the construct that holds it. */
export function addTriggers(job: Construct & JobIdentity, props: CompletionJobProps, host: JobHost): Construct {
  const { schedule, dataset, runOnUpload, enabled = true } = props;
  const scope = job.inGroup ? new Construct(job, 'Triggers') : host.triggers;

  if (schedule) {
    const input: StartInput = { trigger: 'schedule', scheduledTime: scheduler.ContextAttribute.scheduledTime };
    const target = new StepFunctionsStartExecution(host.stateMachine, {
      input: scheduler.ScheduleTargetInput.fromObject({ job: memberName(job), ...input }),
      role: job.inGroup ? schedulerRoleOf(host) : undefined,
    });
    new scheduler.Schedule(scope, 'Schedule', { schedule, target, enabled });
  }

  if (runOnUpload && dataset && 'bucket' in dataset._source) {
    const { bucket, key } = dataset._source;
    bucket.enableEventBridgeNotification();
    const detail = { bucket: { name: [bucket.bucketName] }, ...keyFilter(fixedPrefixOf(key)) };
    const eventPattern = { source: ['aws.s3'], detailType: ['Object Created'], detail };
    new events.Rule(scope, 'Upload', { enabled, eventPattern, targets: [host.ruleTarget(job)] });
  }

  if (props.runAfter) {
    const eventPattern = eventsOf(props.runAfter, EVENT_TYPES.succeeded);
    new events.Rule(scope, 'After', { enabled, eventPattern, targets: [host.ruleTarget(job)] });
  }

  if (props.runOnDeploy || runOnUpload) host.grantStartExecution();
  if (((schedule || runOnUpload) && enabled) || props.retention) host.addHousekeeping();
  return scope;
}

/** The CDK's own role would get the same statement once for each schedule. */
function schedulerRoleOf(host: JobHost): iam.IRole {
  const assumedBy = new iam.ServicePrincipal('scheduler.amazonaws.com', {
    conditions: { StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID } },
  });
  return sharedRole(host.triggers, 'SchedulerRole', assumedBy);
}

function keyFilter(prefix: string): object {
  if (prefix === '') return {};
  // S3 does not document whether these events URL-encode the key.
  const encoded = Token.isUnresolved(prefix)
    ? prefix
    : encodeURIComponent(prefix).replaceAll('%2F', '/').replaceAll('%20', '+');
  return { object: { key: [...new Set([prefix, encoded])].map((each) => ({ prefix: each })) } };
}

import { Duration, Token } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import * as scheduler from 'aws-cdk-lib/aws-scheduler';
import * as schedulerTargets from 'aws-cdk-lib/aws-scheduler-targets';
import type * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { StartInput } from '../../../core/contracts/start-input';
import type { StepEvent } from '../../../core/contracts/steps';
import type { CompletionJobProps } from '../../completion-job-props';
import { fixedPrefixOf } from '../grants';

/** What starts a job's state machine, and its hourly housekeeping. */
export class Triggers extends Construct {
  public constructor(
    job: Construct,
    props: CompletionJobProps,
    stateMachine: sfn.StateMachine,
    worker: lambda.IFunction,
  ) {
    super(job, 'Triggers');
    const { schedule, dataset, enabled = true } = props;
    const role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('events.amazonaws.com') });
    const start = new targets.SfnStateMachine(stateMachine, { role });

    if (schedule) {
      const input: StartInput = { trigger: 'schedule', scheduledTime: scheduler.ContextAttribute.scheduledTime };
      const target = new schedulerTargets.StepFunctionsStartExecution(stateMachine, {
        input: scheduler.ScheduleTargetInput.fromObject(input),
      });
      new scheduler.Schedule(this, 'Schedule', { schedule, target, enabled });
    }

    if (props.runOnUpload && dataset && 'bucket' in dataset._source) {
      const { bucket, key } = dataset._source;
      bucket.enableEventBridgeNotification();
      const detail = { bucket: { name: [bucket.bucketName] }, ...keyFilter(fixedPrefixOf(key)) };
      const eventPattern = { source: ['aws.s3'], detailType: ['Object Created'], detail };
      new events.Rule(this, 'Upload', { enabled, eventPattern, targets: [start] });
    }

    new events.Rule(this, 'Aborted', {
      description: 'Stops the lanes of a stopped execution, and writes its results',
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: { status: ['ABORTED'], stateMachineArn: [stateMachine.stateMachineArn] },
      },
      targets: [start],
    });

    if ((schedule && enabled) || props.retention) {
      const event = events.RuleTargetInput.fromObject({ step: 'housekeeping' } satisfies StepEvent);
      new events.Rule(this, 'Housekeeping', {
        description: 'Looks for a missed run and removes expired ones; starts no run',
        schedule: events.Schedule.rate(Duration.hours(1)),
        targets: [new targets.LambdaFunction(worker, { event })],
      });
    }
  }
}

function keyFilter(prefix: string): object {
  if (prefix === '') return {};
  // S3 does not document whether these events URL-encode the key.
  const encoded = Token.isUnresolved(prefix)
    ? prefix
    : encodeURIComponent(prefix).replaceAll('%2F', '/').replaceAll('%20', '+');
  return { object: { key: [...new Set([prefix, encoded])].map((each) => ({ prefix: each })) } };
}

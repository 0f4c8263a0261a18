import { ArnFormat, Aws, Duration, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { EVENT_SOURCE } from '../../../core/contracts/job';
import { INBOX_PREFIX } from '../../../core/contracts/start-input';
import { JOB_KEYS, jobRoot, RUNS_PREFIX } from '../../../core/storage/layout';
import type { CompletionJobProps } from '../../completion-job-props';
import { allow, grantPrefix } from '../grants';
import { acknowledge } from '../nag';
import { answersBucket, bundledFunction } from '../resources';

export function jobBucket(job: Construct, props: CompletionJobProps, name: string): s3.IBucket {
  const { retention } = props;
  // Housekeeping enforces the retention. These rules still enforce it after the stack is deleted.
  const expiring = retention ? [RUNS_PREFIX, INBOX_PREFIX, JOB_KEYS.results, JOB_KEYS.reports] : [];
  const expiration = Duration.days(Math.ceil(retention?.toDays({ integral: false }) ?? 1));
  return answersBucket(job, props, {
    lifecycleRules: [
      { abortIncompleteMultipartUploadAfter: Duration.days(1) },
      ...expiring.map((prefix) => ({ prefix: jobRoot(name) + prefix, expiration })),
    ],
  });
}

export function jobFunction(
  job: Construct,
  props: CompletionJobProps,
  name: string,
  bucket: s3.IBucket,
): lambda.Function {
  const environment = { BUCKET: bucket.bucketName, ROOT: jobRoot(name), METRICS_NAME: metricsName(name) };
  // A whole vCPU, and room for the index of ten million rows.
  const worker = bundledFunction(
    job,
    { bundle: 'job', description: 'Runs a CompletionJob', memorySize: 2048, environment },
    props,
  );
  grantPrefix(worker, bucket, jobRoot(name), [
    's3:AbortMultipartUpload',
    's3:DeleteObject',
    's3:GetObject',
    's3:PutObject',
  ]);
  const bus = Stack.of(job).formatArn({ service: 'events', resource: 'event-bus', resourceName: 'default' });
  allow(worker, ['events:PutEvents'], [bus], { StringEquals: { 'events:source': EVENT_SOURCE } });
  if (props.runOnDeploy) allow(worker, ['cloudformation:DescribeStacks'], [Aws.STACK_ID]);
  return worker;
}

/** A separate policy avoids a cycle: the state machine depends on the function, and that on its default policy. */
export function executionsPolicy(
  job: Construct,
  props: CompletionJobProps,
  worker: lambda.Function,
  stateMachine: sfn.StateMachine,
): iam.Policy {
  const policy = new iam.Policy(job, 'ExecutionsPolicy', { roles: worker.role && [worker.role] });
  allow(policy, ['states:DescribeExecution'], [executionsOf(stateMachine)]);
  if (props.runOnDeploy) stateMachine.grantStartExecution(policy);
  acknowledge(policy, 'IAM5');
  return policy;
}

export function executionsOf(stateMachine: sfn.StateMachine): string {
  const resourceName = `${stateMachine.stateMachineName}:*`;
  return Stack.of(stateMachine).formatArn({
    service: 'states',
    resource: 'execution',
    resourceName,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
}

/** CloudWatch takes only ASCII in a dimension. */
export function metricsName(name: string): string {
  return name.replace(/[^ -~]/g, '_').slice(-255);
}

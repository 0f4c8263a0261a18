import { Aws, Duration, Stack } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { EVENT_SOURCE } from '../../../core/contracts/job';
import type { StepEvent } from '../../../core/contracts/steps';
import type { InfrastructureOptions } from '../../infrastructure-options';
import { allow, grantPrefix } from '../grants';
import { acknowledge } from '../nag';
import { answersBucket, bundledFunction } from '../resources';
import { eventInputFor, type JobIdentity } from './events';
import { mergingGrants } from './merged-grants';
import { executionsOf, jobStateMachine } from './state-machine';

/** A whole vCPU, and room for the index of ten million rows. */
const MEMORY_SIZE = 2048;

/** The resources that run jobs. They stand under a job that has them to itself, or under a group. */
export class JobHost {
  public readonly bucket: s3.IBucket;
  public readonly function: lambda.Function;
  /** The function's role, to grant to. */
  public readonly worker: iam.IRole;
  public readonly stateMachine: sfn.StateMachine;
  /** A separate policy avoids a cycle: the state machine depends on the function, and that on its default policy. */
  public readonly executionsPolicy: iam.Policy;
  public readonly triggers: Construct;
  private readonly rulesRole: iam.IRole;
  private startGrant?: iam.Grant;

  public constructor(
    scope: Construct,
    options: InfrastructureOptions,
    { isGroup, environment }: { isGroup: boolean; environment: Record<string, string> },
  ) {
    this.bucket = answersBucket(scope, options, {
      lifecycleRules: [{ abortIncompleteMultipartUploadAfter: Duration.days(1) }],
    });
    const description = isGroup ? 'Runs the jobs of a JobGroup' : 'Runs a CompletionJob';
    this.function = bundledFunction(
      scope,
      {
        bundle: 'job',
        description,
        memorySize: MEMORY_SIZE,
        environment: { BUCKET: this.bucket.bucketName, ...environment },
      },
      options,
    );
    this.worker = mergingGrants(this.function.role as iam.IRole);
    const bus = Stack.of(scope).formatArn({ service: 'events', resource: 'event-bus', resourceName: 'default' });
    allow(this.worker, ['events:PutEvents'], [bus], { 'ForAllValues:StringEquals': { 'events:source': EVENT_SOURCE } });
    // A deploy looks where the one before kept a job, and a run on deploy waits for the stack.
    allow(this.worker, ['cloudformation:DescribeStacks', 'cloudformation:ListStackResources'], [Aws.STACK_ID]);

    this.stateMachine = jobStateMachine(scope, this.function, isGroup);
    this.executionsPolicy = new iam.Policy(scope, 'ExecutionsPolicy');
    this.function.role?.attachInlinePolicy(this.executionsPolicy);
    allow(this.executionsPolicy, ['states:DescribeExecution'], [executionsOf(this.stateMachine)]);
    acknowledge(this.executionsPolicy, 'IAM5');

    this.triggers = new Construct(scope, 'Triggers');
    const assumedBy = new iam.ServicePrincipal('events.amazonaws.com');
    this.rulesRole = mergingGrants(new iam.Role(this.triggers, 'Role', { assumedBy }));
    new events.Rule(this.triggers, 'Aborted', {
      description: 'Stops the lanes of a stopped execution, and writes its results',
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: { status: ['ABORTED'], stateMachineArn: [this.stateMachine.stateMachineArn] },
      },
      targets: [this.ruleTarget()],
    });
  }

  /** Starts the job with a rule's event. */
  public ruleTarget(job?: JobIdentity): events.IRuleTarget {
    return new targets.SfnStateMachine(this.stateMachine, { role: this.rulesRole, input: job && eventInputFor(job) });
  }

  public grantStore(bucket: s3.IBucket, prefix: string): void {
    const actions = ['s3:AbortMultipartUpload', 's3:DeleteObject', 's3:GetObject', 's3:PutObject'];
    grantPrefix(this.worker, bucket, prefix, actions);
  }

  public grantStartExecution(): void {
    this.startGrant ??= this.stateMachine.grantStartExecution(this.executionsPolicy);
  }

  public addHousekeeping(): void {
    if (this.triggers.node.tryFindChild('Housekeeping')) return;
    const event = events.RuleTargetInput.fromObject({ step: 'housekeeping' } satisfies StepEvent);
    new events.Rule(this.triggers, 'Housekeeping', {
      description: 'Looks for a missed run or a stalled upload, and removes expired runs',
      schedule: events.Schedule.rate(Duration.hours(1)),
      targets: [new targets.LambdaFunction(this.function, { event })],
    });
  }
}

import { Arn, ArnFormat, Duration, Stack } from 'aws-cdk-lib';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import * as tasks from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import type { Cursor, Step } from '../../../core/contracts/steps';
import { acknowledge } from '../nag';

const { JsonPath, Condition } = sfn;
const EXECUTION = { arn: JsonPath.executionId, startTime: JsonPath.executionStartTime };
const CATCH = { resultPath: '$.error' };
/** A new account runs only ten functions at once, and a function that was idle for 14 days takes minutes to return. */
const LONG_RETRY: sfn.RetryProps = {
  errors: [
    'Lambda.TooManyRequestsException',
    'Lambda.ResourceNotReadyException',
    'Lambda.ResourceConflictException',
    'Lambda.CodeArtifactUserPendingException',
  ],
  maxAttempts: 200,
  interval: Duration.seconds(2),
  backoffRate: 1.5,
  maxDelay: Duration.minutes(2),
  jitterStrategy: sfn.JitterType.FULL,
};
const SHORT_RETRY: sfn.RetryProps = {
  errors: [sfn.Errors.ALL],
  maxAttempts: 6,
  interval: Duration.seconds(2),
  backoffRate: 2,
  jitterStrategy: sfn.JitterType.FULL,
};

/**
 * begin → plan → a Distributed Map over lanes → plan again → collect → finish.
 *
 * Each step returns a cursor that names the next step and how long to wait for it, so no step sleeps or runs out of time.
 */
export function jobStateMachine(job: Construct, worker: lambda.IFunction, isGroup: boolean): sfn.StateMachine {
  const scope = new Construct(job, 'States');
  const step = (name: Step, title: string, more: object = { execution: EXECUTION }): tasks.LambdaInvoke =>
    new tasks.LambdaInvoke(scope, title, {
      lambdaFunction: worker,
      payload: sfn.TaskInput.fromObject({ step: name, cursor: JsonPath.entirePayload, ...more }),
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
    })
      .addRetry(LONG_RETRY)
      .addRetry(SHORT_RETRY) as tasks.LambdaInvoke;
  const waitState = (title: string): sfn.Wait =>
    new sfn.Wait(scope, title, { time: sfn.WaitTime.secondsPath('$.waitSeconds') });

  const work = step('work', 'Work', {});
  work.next(
    new sfn.Choice(scope, 'More in this lane?')
      .when(Condition.booleanEquals('$.again', true), waitState('Wait for quota').next(work))
      .otherwise(new sfn.Succeed(scope, 'Lane ended')),
  );

  const withInput = { execution: EXECUTION, input: JsonPath.executionInput };
  // After an error in `begin`, only the input says which of a group's jobs has failed.
  const finish = step('finish', 'Finish', isGroup ? withInput : undefined);
  const collect = step('collect', 'Collect').addCatch(finish, CATCH);
  const plan = step('plan', 'Plan').addCatch(collect, CATCH);
  const begin = step('begin', 'Begin', withInput).addCatch(finish, CATCH);
  const lanes = new sfn.DistributedMap(scope, 'Lanes', {
    itemsPath: '$.lanes',
    label: 'Lanes',
    resultPath: JsonPath.DISCARD,
  })
    .itemProcessor(work)
    .addCatch(collect, CATCH);
  lanes.next(plan);

  const targets: Record<Exclude<Cursor['next'], 'fail'>, sfn.IChainable> = {
    begin,
    plan,
    work: lanes,
    collect,
    finish,
    succeed: new sfn.Succeed(scope, 'Succeeded', { outputPath: '$.output' }),
  };
  const route = new sfn.Choice(scope, 'Next step?');
  for (const [name, target] of Object.entries(targets)) route.when(Condition.stringEquals('$.next', name), target);
  route.otherwise(new sfn.Fail(scope, 'Failed', { errorPath: '$.status', causePath: '$.cause' }));
  const wait = waitState('Wait');
  wait.next(route);
  for (const each of [begin, plan, collect, finish]) each.next(wait);

  const first: Cursor = { next: 'begin', waitSeconds: 0 };
  const start = new sfn.Pass(scope, 'Start', { result: sfn.Result.fromObject(first) }).next(begin);
  const machine = new sfn.StateMachine(job, 'StateMachine', {
    definitionBody: sfn.DefinitionBody.fromChainable(start),
  });
  acknowledge(machine, 'IAM5', 'SF1', 'SF2');
  return machine;
}

export function executionsOf(stateMachine: sfn.IStateMachine): string {
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  const { stateMachineName } = stateMachine as Partial<sfn.StateMachine>;
  const parts = stateMachineName
    ? { resourceName: stateMachineName }
    : Arn.split(stateMachine.stateMachineArn, arnFormat);
  const resourceName = `${parts.resourceName}:*`;
  return Stack.of(stateMachine).formatArn({
    ...parts,
    service: 'states',
    resource: 'execution',
    resourceName,
    arnFormat,
  });
}

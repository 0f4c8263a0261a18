import { App, CfnResource, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { InterfaceVpcEndpointAwsService, Port, SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import * as library from 'cdk-chat-completions';
import { inDependencyOrder } from '../support/cloud/template';
import { scratchFolder } from '../support/scratch';
import { asking, newStack } from '../support/world';

const { Budget, CompletionJob, Dataset, JobGroup, ModelEndpoint } = library;
const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
const schedule = ScheduleExpression.cron({ minute: '0', hour: '2' });
const add = (stack, props = {}) =>
  new CompletionJob(stack, 'Triage', { endpoint, properties: asking('Hi', { MaxTokens: 9 }), ...props });
const lambdaRole = (stack) => new Role(stack, 'Mine', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
const stackIn = (region) =>
  new Stack(new App({ outdir: scratchFolder() }), 'Shop', { env: { account: '111111111111', region } });
const statementsOf = (stack, role) =>
  Object.entries(Template.fromStack(stack).findResources('AWS::IAM::Policy'))
    .filter(([id]) => id.startsWith(role))
    .flatMap(([, { Properties }]) => Properties.PolicyDocument.Statement);
const actionsOf = (statements) => new Set(statements.flatMap((each) => each.actions ?? each.Action));

describe.each([
  ['job', add],
  ['group', (stack, props) => new JobGroup(stack, 'Triage', props)],
])('a %s', (_, declare) => {
  test('takes a role and a memory size, and can be granted to', () => {
    const stack = newStack();
    const role = lambdaRole(stack);
    const construct = declare(stack, { role, memorySize: 512 });
    new Queue(stack, 'Queue').grantSendMessages(construct);
    expect(construct.role).toBe(role);
    Template.fromStack(stack).hasResourceProperties('AWS::Lambda::Function', {
      MemorySize: 512,
      Role: stack.resolve(role.roleArn),
      LoggingConfig: { LogGroup: stack.resolve(construct.logGroup.logGroupName) },
    });
    expect([...actionsOf(statementsOf(stack, 'Mine'))]).toEqual(
      expect.arrayContaining(['sqs:SendMessage', 's3:PutObject', 'logs:PutLogEvents']),
    );
  });

  test("has connections in a VPC, and its function is deleted before that VPC's endpoints", () => {
    const stack = newStack();
    const vpc = new Vpc(stack, 'Vpc', {
      subnetConfiguration: [{ name: 'Own', subnetType: SubnetType.PRIVATE_ISOLATED }],
    });
    const construct = declare(stack, { vpc });
    const secrets = vpc.addInterfaceEndpoint('Secrets', { service: InterfaceVpcEndpointAwsService.SECRETS_MANAGER });
    construct.connections.allowTo(secrets, Port.HTTPS);
    const template = Template.fromStack(stack);
    template.hasResource('AWS::Lambda::Function', {
      DependsOn: Match.arrayWith([stack.resolve(secrets.vpcEndpointId).Ref]),
    });
    expect(() => inDependencyOrder(template.toJSON().Resources)).not.toThrow();
    expect(() => declare(newStack(), {}).connections).toThrow(/^Shop\/Triage: .*set vpc/);
  });

  test('throws errors of a named class', () => {
    const error = {
      name: 'ChatCompletionsError',
      constructPath: 'Shop/Triage',
      message: expect.stringMatching(/memorySize is 128/),
    };
    expect(() => declare(newStack(), { memorySize: 128 })).toThrow(expect.objectContaining(error));
  });

  test('refuses an alarm topic that CloudWatch cannot publish to', () => {
    const stack = newStack();
    const alarmTopic = new Topic(stack, 'Pager', { masterKey: Alias.fromAliasName(stack, 'Key', 'alias/aws/sns') });
    expect(() => declare(stack, { alarmTopic })).toThrow(
      /^Shop\/Triage: alarmTopic is encrypted under alias\/aws\/sns/,
    );
  });
});

test.each(['grantStart', 'grantReadResults', 'grantOperate'])('%s returns all that it granted', (method) => {
  const stack = newStack();
  const grant = add(stack, { encryptionKey: new Key(stack, 'Key') })[method](lambdaRole(stack));
  grant.applyBefore(new CfnResource(stack, 'Later', { type: 'AWS::SNS::Topic' }));
  expect(actionsOf(grant.principalStatements)).toEqual(actionsOf(statementsOf(stack, 'Mine')));
});

test('an imported job has the grants, events and metrics of the declared one', () => {
  const { prefix } = add(newStack());
  const stack = newStack('Other');
  const stateMachineArn = 'arn:aws:states:eu-west-1:222222222222:stateMachine:Llm';
  const bucket = Bucket.fromBucketName(stack, 'Answers', 'answers');
  const job = CompletionJob.fromAttributes(stack, 'Job', {
    name: 'Shop/Triage',
    stateMachineArn,
    bucket,
    inGroup: true,
  });
  job.grantStart(lambdaRole(stack));
  job.onFailed('Failed');
  const task = job.runTask(stack, 'Run', { variables: { any: 'name' } });

  expect(job.resultsAddress).toBe(`s3://answers/${prefix}results/`);
  expect(job.metricCost().dimensions).toEqual({ Job: 'Shop/Triage' });
  expect(stack.resolve(task.toStateJson()).Parameters.Input).toMatchObject({
    job: 'Shop/Triage',
    variables: { any: 'name' },
  });
  expect(statementsOf(stack, 'Mine').map(({ Resource }) => Resource)).toEqual([
    'arn:aws:states:eu-west-1:222222222222:execution:Llm:*',
    stateMachineArn,
  ]);
  Template.fromStack(stack).hasResourceProperties('AWS::Events::Rule', {
    EventPattern: { resources: [stateMachineArn], detail: { job: ['Shop/Triage'] } },
  });
});

test.each([
  [() => ({ schedule }), () => {}, 1],
  [(stack) => ({ schedule, alarmTopic: new Topic(stack, 'Pager') }), () => {}, 0],
  [
    (stack) => ({ schedule, group: new JobGroup(stack, 'Llm', { alarmTopic: new Topic(stack, 'Pager') }) }),
    () => {},
    0,
  ],
  [() => ({ schedule }), (job) => job.alarms[0].addAlarmAction(new SnsAction(new Topic(job, 'Pager'))), 0],
  [() => ({ schedule, alarms: false }), () => {}, 0],
  [() => ({}), () => {}, 0],
])("synth warns only where a scheduled job's alarms tell nobody (%#)", (props, use, warnings) => {
  const stack = newStack();
  use(add(stack, props(stack)));
  expect(Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('tell nobody'))).toHaveLength(warnings);
});

test('every step waits long, with jitter, for a function that is throttled or has gone inactive', () => {
  const stack = newStack();
  add(stack);
  const [machine] = Object.values(Template.fromStack(stack).findResources('AWS::StepFunctions::StateMachine'));
  const pieces = machine.Properties.DefinitionString['Fn::Join'][1];
  const { States } = JSON.parse(pieces.filter((piece) => typeof piece === 'string').join(''));
  for (const { Retry } of [States.Begin, States.Finish, States.Lanes.ItemProcessor.States.Work]) {
    expect(Retry).toMatchObject([{ MaxAttempts: 200, JitterStrategy: 'FULL' }, { JitterStrategy: 'FULL' }]);
    expect(Retry[0].ErrorEquals).toEqual(
      ['TooManyRequests', 'ResourceNotReady', 'ResourceConflict', 'CodeArtifactUserPending'].map(
        (name) => `Lambda.${name}Exception`,
      ),
    );
  }
});

test('the role may send its own events, as a multivalued key needs it said', () => {
  const stack = newStack();
  add(stack);
  const { Condition } = statementsOf(stack, 'TriageRole').find(({ Action }) => Action === 'events:PutEvents');
  expect(Condition).toEqual({ 'ForAllValues:StringEquals': { 'events:source': 'cdk-chat-completions' } });
});

test.each([
  ['a key', (key) => key],
  ['an alias', (key) => key.addAlias('alias/answers')],
])('in China, the role may use %s through Logs and S3', (_, given) => {
  const stack = stackIn('cn-north-1');
  const key = new Key(stack, 'Key');
  add(stack, { encryptionKey: given(key) });
  const onKeys = statementsOf(stack, 'TriageRole').filter(({ Action }) => Action.includes('kms:Decrypt'));
  expect(onKeys.map(({ Resource }) => Resource)).toEqual([stack.resolve(key.keyArn), stack.resolve(key.keyArn)]);
  expect(onKeys.map(({ Condition }) => JSON.stringify(Condition))).toEqual([
    expect.stringMatching(/kms:ViaService.*logs\..*\.amazonaws\.com"/),
    expect.stringMatching(/kms:ViaService.*s3\.\*\.amazonaws\.com"/),
  ]);
  Template.fromStack(stack).hasResourceProperties('AWS::Logs::LogGroup', { KmsKeyId: stack.resolve(key.keyArn) });
});

test('an alias whose key is unknown cannot encrypt logs', () => {
  const stack = newStack();
  const encryptionKey = Alias.fromAliasName(stack, 'Key', 'alias/answers');
  expect(() => add(stack, { encryptionKey })).toThrow(/^Shop\/Triage: encryptionKey is the alias alias\/answers/);
});

test("runOnUpload refuses another Region's bucket", () => {
  const stack = stackIn('us-east-1');
  const bucket = Bucket.fromBucketAttributes(stack, 'Far', { bucketName: 'far', region: 'eu-west-1' });
  const rows = {
    dataset: Dataset.fromBucket(bucket, 'in/'),
    budget: Budget.unlimited(),
    properties: asking('{{ a }}'),
  };
  expect(() => add(stack, { ...rows, runOnUpload: true })).toThrow(
    /announces them in eu-west-1 and the job is in us-east-1/,
  );
});

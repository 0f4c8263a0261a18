import { join } from 'node:path';
import { App, Duration, Stack, Stage, TimeZone } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { DefinitionBody, JsonPath, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import recommendedFlags from 'aws-cdk-lib/recommended-feature-flags.json';
import { Budget, CompletionJob, Dataset, Delivery, ModelEndpoint, Tolerance } from 'cdk-chat-completions';
import { tickets } from '../support/jobs';
import { scratchFolder } from '../support/scratch';
import { asking, newStack } from '../support/world';

const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
const add = (stack, props = {}) =>
  new CompletionJob(stack, 'Triage', { endpoint, properties: asking('Hi', { MaxTokens: 9 }), ...props });
const withRows = (stack, more = {}) => ({
  dataset: Dataset.fromBucket(tickets(stack), 'open/'),
  budget: Budget.usd(1),
  properties: asking('{{ text }}', { MaxTokens: 9 }),
  ...more,
});
const schedule = (expression, zone?) => () => ({
  schedule: ScheduleExpression.expression(expression, zone && TimeZone.of(zone)),
});
const nightly = ScheduleExpression.cron({ minute: '0', hour: '2', timeZone: TimeZone.EUROPE_BERLIN });
const asset = (content) => Dataset.fromAsset(join(scratchFolder({ 'a.csv': content }), 'a.csv'));

test.each([
  [schedule('cron(0 9 * * *)'), /has 5 fields; write six/],
  [schedule('cron(0 9 * * MON *)'), /needs \? in exactly one/],
  [schedule('cron(0 25 * * ? *)'), /is invalid.*hour/],
  [schedule('cron(0 9 30 2 ? *)'), /never comes/],
  [schedule('rate(10 seconds)'), /no rate that Scheduler takes/],
  [schedule('0 9 * * *'), /is none of cron/],
  [schedule('cron(0 9 * * ? *)', 'Mars/Base'), /unknown time zone Mars\/Base/],
  [() => ({ schedule: ScheduleExpression.cron({ hour: '9' }) }), /every minute.*'0' for once an hour, or to '0-59'/],
  [(stack) => withRows(stack, { budget: undefined }), /set budget to Budget\.usd/],
  [(stack) => withRows(stack, { properties: asking('Hi') }), /no cap on its output; add MaxTokens/],
  [
    (stack) => withRows(stack, { properties: asking('Hi', { Model: 'mine', MaxTokens: 9 }) }),
    /none is known for the model mine; add price/,
  ],
  [
    (stack) => withRows(stack, { dataset: asset('body,id\na,1'), properties: asking('{{ text }}', { MaxTokens: 9 }) }),
    /no column "text".*"body", "id"/,
  ],
  [(stack) => withRows(stack, { dataset: Dataset.fromAsset('absent.csv') }), /absent\.csv is not a file/],
  [(stack) => withRows(stack, { dataset: Dataset.fromBucket(tickets(stack), 'open/*.csv') }), /wildcard/],
  [
    (stack) =>
      withRows(stack, { bucket: tickets(stack), dataset: Dataset.fromBucket(tickets(stack), ''), runOnUpload: true }),
    /runOnUpload would watch/,
  ],
  [(stack) => withRows(stack, { deliverTo: [Delivery.toParameter('a')] }), /a parameter holds a single answer/],
  [() => ({ runOnUpload: true }), /use Dataset\.fromBucket/],
  [() => ({ schedule: nightly, properties: asking('${{ github.sha }}') }), /nothing fills github/],
  [() => ({ properties: asking('{{ a | nope }}') }), /nope/],
  [() => ({ variables: { scheduled_time: 'x' } }), /is built in/],
  [() => ({ lanes: 0 }), /lanes is 0; use a number from 1 to 32/],
  [() => ({ passRate: 90 }), /passRate is 90; use a number from 0 to 1/],
  [() => ({ retention: Duration.hours(1) }), /use 1 day or more/],
])('a mistake stops synth (%#)', (props, message) => {
  const build = () => {
    const stack = newStack();
    add(stack, props(stack));
  };
  expect(build).toThrow(message);
  expect(build).toThrow(/^Shop\/Triage: /);
});

test('a tolerance or budget out of range is refused', () => {
  expect(() => Tolerance.share(5)).toThrow('Tolerance.share is 5; use a number from 0 to 1');
  expect(() => Budget.usd(Number.NaN)).toThrow('Budget.usd is NaN');
});

test.each([
  'cron(0/15 20-2 ? * MON-FRI *)',
  'cron(0 9 L * ? *)',
  'cron(0 9 ? * 6#3 2030)',
  'cron(0-59 9 * * ? *)',
  'cron(* * * * ? *)',
  'rate(1 day)',
  'at(2020-01-31T09:00:00)',
])('the schedule %s is taken as it is', (expression) => {
  const stack = newStack();
  add(stack, schedule(expression, 'Asia/Tokyo')());
  Template.fromStack(stack).hasResourceProperties('AWS::Scheduler::Schedule', {
    ScheduleExpression: expression,
    ScheduleExpressionTimezone: 'Asia/Tokyo',
  });
});

test('the definition and the grants are the same with the recommended flags on, off, and in a Stage', () => {
  const describe = (stack) => {
    add(stack, withRows(stack, { name: 'triage', schedule: nightly }));
    const template = Template.fromStack(stack);
    const [machine] = Object.values(template.findResources('AWS::StepFunctions::StateMachine'));
    const statements = Object.values(template.findResources('AWS::IAM::Policy')).flatMap(
      (policy) => policy.Properties.PolicyDocument.Statement,
    );
    const grants = statements.flatMap(({ Action, Resource }) =>
      [Action].flat().flatMap((action) => [Resource].flat().map((each) => JSON.stringify([action, each]))),
    );
    return [machine.Properties.DefinitionString, [...new Set(grants)].sort()];
  };
  const plain = describe(newStack());
  expect(describe(newStack('Shop', recommendedFlags))).toEqual(plain);
  expect(describe(new Stack(new Stage(new App({ outdir: scratchFolder() }), 'Prod'), 'Shop'))).toEqual(plain);
});

test('logical ids are fixed', () => {
  const stack = newStack();
  add(stack, { lanes: 3, retention: Duration.days(9) });
  const { Resources, Outputs } = Template.fromStack(stack).toJSON();
  expect(Object.keys(Resources).filter((id) => /^Triage(Bucket|Function|StateMachine|)[0-9A-F]{8}$/.test(id))).toEqual([
    'TriageBucketF2EDC38C',
    'TriageFunction9BEE52AE',
    'TriageStateMachine1E159CF4',
    'TriageF8A5E379',
  ]);
  expect(Object.keys(Outputs)).toEqual(['TriageStateMachine', 'TriageResults', 'TriageLatest']);
});

test('two jobs in one bucket, and a reader of results, reach only what is theirs', () => {
  const stack = newStack();
  const bucket = new Bucket(stack, 'Shared');
  const job = add(stack, { bucket });
  const inner = new CompletionJob(job, 'Inner', { endpoint, properties: asking('Hi'), bucket });
  job.grantReadResults(new Role(stack, 'Reader', { assumedBy: new ServicePrincipal('athena.amazonaws.com') }));
  const objectsOf = (role) => {
    const [, policy]: any = Object.entries(Template.fromStack(stack).findResources('AWS::IAM::Policy')).find(([id]) =>
      id.startsWith(`${role}DefaultPolicy`),
    );
    return JSON.stringify(policy.Properties.PolicyDocument).match(/(?<="\/)jobs\/[^"]*/g);
  };
  expect(objectsOf('TriageRole')).toEqual([`${job.prefix}*`]);
  expect(inner.prefix.startsWith(job.prefix)).toBe(false);
  expect(objectsOf('Reader')).toEqual(['latest.json*', 'reports/*', 'results/*'].map((key) => job.prefix + key));
});

test('both alarms tell the topic, and a dashboard is there only on request', () => {
  const stack = newStack();
  add(stack, { schedule: nightly, alarmTopic: new Topic(stack, 'Pager'), dashboard: true });
  const template = Template.fromStack(stack);
  template.resourcePropertiesCountIs('AWS::CloudWatch::Alarm', { AlarmActions: [Match.anyValue()] }, 2);
  const dashboard = JSON.stringify(template.findResources('AWS::CloudWatch::Dashboard'));
  for (const metric of ['ExecutionsFailed', 'AnsweredRows', 'FailedRows', 'ThrottledCalls', 'InputTokens', 'Usd'])
    expect(dashboard).toContain(metric);

  const plain = newStack();
  add(plain);
  Template.fromStack(plain).resourceCountIs('AWS::CloudWatch::Dashboard', 0);
});

test('CloudWatch may use the key of an encrypted alarm topic, also in another stack', () => {
  const shared = newStack('Shared');
  const alarmTopic = new Topic(shared, 'Pager', { masterKey: new Key(shared, 'Key') });
  add(new Stack(shared.node.root, 'Shop'), { alarmTopic });
  const grant = { Principal: { Service: 'cloudwatch.amazonaws.com' }, Action: ['kms:Decrypt', 'kms:GenerateDataKey*'] };
  Template.fromStack(shared).hasResourceProperties('AWS::KMS::Key', {
    KeyPolicy: { Statement: Match.arrayWith([Match.objectLike(grant)]) },
  });
});

test('CloudWatch may publish in a topic that has a policy, and a topic without one keeps its default', () => {
  const policiesOf = (props) => {
    const stack = newStack();
    const alarmTopic = new Topic(stack, 'Pager', props);
    add(stack, { alarmTopic });
    add(new Stack(stack.node.root, 'Other'), { alarmTopic });
    return Object.values(Template.fromStack(stack).findResources('AWS::SNS::TopicPolicy')).map((policy) =>
      policy.Properties.PolicyDocument.Statement.map(({ Effect, Principal }) => [Effect, Principal]),
    );
  };
  expect(policiesOf({})).toEqual([]);
  expect(policiesOf({ enforceSSL: true })).toEqual([
    [
      ['Deny', '*'],
      ['Allow', { Service: 'cloudwatch.amazonaws.com' }],
    ],
  ]);
});

test('missed runs are measured for a job without our alarms', () => {
  const stack = newStack();
  add(stack, { schedule: nightly, alarms: false });
  Template.fromStack(stack).hasResourceProperties('AWS::Events::Rule', { ScheduleExpression: 'rate(1 hour)' });
});

test("as a task, a job gets its variables from the user's state, and a missing one stops synth", () => {
  const stack = newStack();
  const job = add(stack, { properties: asking('{{ text }}') });
  expect(() => job.runTask(stack, 'Bare')).toThrow(/Nothing fills text/);
  const task = job.runTask(stack, 'Ask', { variables: { text: JsonPath.stringAt('$.body') } });
  new StateMachine(stack, 'Mine', { definitionBody: DefinitionBody.fromChainable(task) });
  expect(stack.resolve(task.toStateJson())).toMatchObject({
    Parameters: { Input: { variables: { 'text.$': '$.body' } } },
  });
});

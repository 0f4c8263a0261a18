import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Role } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import recommendedFlags from 'aws-cdk-lib/recommended-feature-flags.json';
import { Budget, CompletionJob, Dataset, JobGroup, ModelEndpoint } from 'cdk-chat-completions';
import { buildSync } from 'esbuild';
import { ROOT } from '../support/cli';
import { evaluate } from '../support/cloud/template';
import { asking, newStack } from '../support/world';

const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
const schedule = ScheduleExpression.cron({ minute: '0', hour: '2' });
const add = (stack, id, props) =>
  new CompletionJob(stack, id, { endpoint, properties: asking('Hi', { MaxTokens: 9 }), ...props });

function companyOf(count, context = {}) {
  const stack = newStack('Shop', context);
  const encryptionKey = new Key(stack, 'Key');
  const group = new JobGroup(stack, 'Llm', {
    monthlyBudget: Budget.usd(99),
    encryptionKey,
    alarmTopic: new Topic(stack, 'Pager'),
  });
  const [data, apiKey] = [new Bucket(stack, 'Data'), new Secret(stack, 'Secret')];
  for (let index = 0; index < count; index++) {
    add(stack, `Job${index}`, {
      group,
      schedule,
      endpoint: ModelEndpoint.openAi({ apiKey }),
      properties: asking(`${'Sort this ticket. '.repeat(220)}{{ text }}`, { MaxTokens: 9 }),
      dataset: Dataset.fromBucket(data, `exports/team-${index}/`),
      budget: Budget.usd(1),
    });
  }
  return Template.fromStack(stack).toJSON();
}

test('a further scheduled job adds four resources', () => {
  const [one, two] = [1, 2].map((count) => Object.keys(companyOf(count).Resources));
  expect(
    two
      ?.filter((id) => !one?.includes(id))
      .map((id) => id.slice(0, -8))
      .sort(),
  ).toEqual(['Job1FailedAlarm', 'Job1Member', 'Job1MissedAlarm', 'Job1TriggersSchedule']);
});

test.each([[{}], [recommendedFlags]])(
  'a hundred jobs with long prompts and a dataset each fit one stack (%#)',
  (flags) => {
    const template = companyOf(100, flags);
    const resources = Object.values<any>(template.Resources);
    expect(resources.length).toBeLessThanOrEqual(500);
    expect(JSON.stringify(template, undefined, 1).length).toBeLessThan(1_000_000);

    const longest = `arn:aws-us-gov:s3:::${'b'.repeat(63)}`;
    const scope = { ref: () => 'ap-southeast-2', attribute: () => longest, conditions: {} };
    const sizes = (type) =>
      resources
        .filter(({ Type }) => Type === type)
        .map(({ Properties }) => JSON.stringify(evaluate(Properties.PolicyDocument, scope)).length);
    expect(sizes('AWS::IAM::Policy').reduce((sum, size) => sum + size)).toBeLessThanOrEqual(10_240);
    expect(sizes('AWS::IAM::ManagedPolicy').length).toBeLessThanOrEqual(10);
    expect(Math.max(...sizes('AWS::IAM::ManagedPolicy'))).toBeLessThanOrEqual(6144);
    for (let index = 0; index < 100; index++)
      expect(JSON.stringify(template).split(`exports/team-${index}/*"`)).toHaveLength(3);
  },
);

test("a group has one dashboard, and its jobs' alarms tell its topic unless they name another", () => {
  const stack = newStack();
  const group = new JobGroup(stack, 'Llm', { alarmTopic: new Topic(stack, 'Pager') });
  add(stack, 'A', { group, schedule, dashboard: true });
  add(stack, 'B', { group, alarmTopic: new Topic(stack, 'Own') });
  const template = Template.fromStack(stack);
  template.resourceCountIs('AWS::CloudWatch::Dashboard', 1);
  template.resourcePropertiesCountIs(
    'AWS::CloudWatch::Alarm',
    { AlarmActions: [{ Ref: Match.stringLikeRegexp('^Pager') }] },
    3,
  );
  template.hasResourceProperties('AWS::CloudWatch::Alarm', {
    MetricName: 'FailedRuns',
    Dimensions: [{ Name: 'Job', Value: 'Shop/B' }],
    AlarmActions: [{ Ref: Match.stringLikeRegexp('^Own') }],
  });
});

const importedRole = (stack, options = {}) =>
  Role.fromRoleArn(stack, 'Mine', `arn:aws:iam::${stack.account}:role/mine`, options);

test.each([
  [10, importedRole, undefined],
  [20, importedRole, /inline policies take about [\d,]+ characters.*leave role out/],
  [100, () => undefined, /needs 1\d managed policies.*more groups/],
])("%d jobs with buckets of their own fit the role's policies, or stop synth", (count, role, message) => {
  const stack = newStack();
  const group = new JobGroup(stack, 'Llm', { role: role(stack) });
  for (let index = 0; index < count; index++) {
    const named = (name) => Bucket.fromBucketName(stack, `${name}-${index}`, `${name}-${index}`);
    const dataset = Dataset.fromBucket(named('acme-prod-team-exports'), 'open/');
    const bucket = named('shop-jobbucketf2edc38c-1a2b3c4d5e6f');
    add(stack, `Job${index}`, { group, dataset, bucket, properties: asking('{{ text }}'), budget: Budget.unlimited() });
  }
  if (message) expect(() => Template.fromStack(stack)).toThrow(message);
  else Template.fromStack(stack).resourceCountIs('Custom::CompletionJob', count);
});

test('an immutable role gets no policy', () => {
  const stack = newStack();
  add(stack, 'A', { group: new JobGroup(stack, 'Llm', { role: importedRole(stack, { mutable: false }) }) });
  const template = Template.fromStack(stack);
  template.resourcePropertiesCountIs('AWS::IAM::Policy', { Roles: ['mine'] }, 0);
  expect(JSON.stringify(template.toJSON())).not.toContain('ExecutionsPolicy');
});

test('logical ids are fixed', () => {
  const stack = newStack();
  add(stack, 'Triage', { group: new JobGroup(stack, 'Llm') });
  const { Resources, Outputs } = Template.fromStack(stack).toJSON();
  expect(
    Object.keys(Resources).filter((id) => /^(Llm(Bucket|Function|StateMachine|)|TriageMember)[0-9A-F]{8}$/.test(id)),
  ).toEqual([
    'LlmBucket5DB7F864',
    'LlmFunction0968452A',
    'LlmStateMachine2E6954F2',
    'Llm20BDA581',
    'TriageMember929B78EE',
  ]);
  expect(Object.keys(Outputs)).toEqual(['LlmStateMachine', 'LlmJobs']);
});

test('a job joins the group of another copy of the package', () => {
  const { outputFiles } = buildSync({
    entryPoints: [join(ROOT, 'lib/index.ts')],
    bundle: true,
    platform: 'node',
    packages: 'external',
    external: ['*.json'],
    write: false,
  });
  const copy = { exports: {} as any };
  new Function('module', 'require', outputFiles[0].text)(copy, require);
  const other = copy.exports;

  const stack = newStack();
  const group = new other.JobGroup(stack, 'Llm');
  add(stack, 'Ours', { group, schedule, alarms: false });
  new other.CompletionJob(stack, 'Theirs', { group, schedule, alarms: false, endpoint, properties: asking('Hi') });
  Template.fromStack(stack).resourceCountIs('Custom::CompletionJob', 2);
  const rows = { dataset: other.Dataset.fromAsset('absent.csv'), budget: Budget.unlimited() };
  expect(() => add(stack, 'Wrong', rows)).toThrow(/^Shop\/Wrong: the dataset/);
});

test.each([
  [
    (stack, group) => add(stack, 'A', { group, vpc: new Vpc(stack, 'Vpc') }),
    /^Shop\/A: .*share vpc; set that on Shop\/Llm/,
  ],
  [(stack, group) => add(new Stack(stack.node.root, 'Other'), 'A', { group }), /its group is in the stack Shop/],
  [(stack, group) => ['A', 'B'].map((id) => add(stack, id, { group, name: 'a' })), /job A also goes by a/],
  [(stack, group) => add(stack, 'A', { group, properties: asking('Hi') }), /no cap on its output/],
  [
    (stack, group) => add(stack, 'A', { group, properties: asking('Hi', { Model: 'mine', MaxTokens: 9 }) }),
    /add price/,
  ],
])('a mistake stops synth (%#)', (declare, message) => {
  const stack = newStack();
  expect(() => declare(stack, new JobGroup(stack, 'Llm', { monthlyBudget: Budget.usd(5) }))).toThrow(message);
});

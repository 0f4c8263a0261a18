import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  Aspects,
  CfnCondition,
  CfnParameter,
  CfnResource,
  Fn,
  NestedStack,
  SecretValue,
  Stack,
  Stage,
  Tags,
} from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { EventBus } from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { CfnQueue, Queue } from 'aws-cdk-lib/aws-sqs';
import { ChatCompletion, CompletionJob, Expectation, ModelEndpoint, PromptText } from 'cdk-chat-completions';
import { cli } from '../support/cli';
import { synthExample } from '../support/examples';
import { says } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
const endpoint = () => ModelEndpoint.openAiCompatible({ baseUrl: world.model.baseUrl });
const review = (scope, text, props = {}) =>
  new ChatCompletion(scope, 'Review', { endpoint: endpoint(), properties: asking(text), ...props });
const role = (scope, id = 'Worker') =>
  new iam.Role(scope, id, { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
const allowing = (action, resource = '*') => new iam.PolicyStatement({ actions: [action], resources: [resource] });
const assemblyOf = (construct) => construct.node.root.synth().directory;
const fn = (scope, source, props = {}) =>
  new lambda.Function(scope, 'Api', {
    code: lambda.Code.fromAsset(scratchFolder({ 'index.js': source })),
    handler: 'index.handler',
    runtime: lambda.Runtime.NODEJS_24_X,
    ...props,
  });

/** The text of the first slot of the app's first completion. */
function textIn(construct): string {
  const entry = JSON.parse(readFileSync(join(assemblyOf(construct), 'chat-completions/00000.json'), 'utf8'));
  return entry.slots[1].value;
}
const listIn = (construct) => JSON.parse(textIn(construct));
const namesIn = (construct) => listIn(construct).map(({ Name }) => Name);

describe('templateOf', () => {
  test('gives resources after later calls, Aspects and overrides, with names for references', () => {
    const stack = newStack();
    const letters = new Queue(stack, 'Letters');
    const queue = new Queue(stack, 'Orders', { deadLetterQueue: { queue: letters, maxReceiveCount: 3 } });
    review(stack, PromptText.templateOf(queue)).guard(queue);
    (queue.node.defaultChild as CfnQueue).addPropertyOverride('QueueName', `${stack.region}-orders`);
    Aspects.of(stack).add(
      { visit: (node) => node instanceof CfnQueue && node.addPropertyOverride('DelaySeconds', 9) },
      { priority: 5000 },
    );

    expect(listIn(stack)).toEqual([
      {
        Name: 'Shop/Orders',
        Type: 'AWS::SQS::Queue',
        Properties: {
          DelaySeconds: 9,
          QueueName: '${AWS::Region}-orders',
          RedrivePolicy: { deadLetterTargetArn: '${Shop/Letters.Arn}', maxReceiveCount: 3 },
        },
        DeletionPolicy: 'Delete',
        UpdateReplacePolicy: 'Delete',
      },
    ]);
  });

  test('adds the parameters and conditions that they read', () => {
    const stack = newStack();
    const stage = new CfnParameter(stack, 'Stage', { default: 'dev' }).valueAsString;
    new CfnParameter(stack, 'Unread');
    const queue = new CfnQueue(stack, 'Orders');
    queue.cfnOptions.condition = new CfnCondition(stack, 'IsProd', { expression: Fn.conditionEquals(stage, 'prod') });
    review(stack, PromptText.templateOf(stack));
    expect(listIn(stack)).toEqual([
      { Name: 'Shop/IsProd', Condition: { 'Fn::Equals': ['${Shop/Stage}', 'prod'] } },
      { Name: 'Shop/Orders', Type: 'AWS::SQS::Queue', Condition: 'Shop/IsProd' },
      { Name: 'Shop/Stage', Parameter: { Type: 'String', Default: 'dev' } },
    ]);
  });

  test("changes with its subject, and not with code, the prompt, the CDK's metadata or our own resources", () => {
    const textWith = ({ source = '1', prompt = 'Review', memory = 128, context = {}, hasJob = false }) => {
      const stack = newStack('Shop', context);
      const api = fn(stack, source);
      api.addAlias('live');
      (api.node.defaultChild as lambda.CfnFunction).memorySize = memory;
      review(stack, `${prompt} ${PromptText.templateOf(stack)}`).guard(api);
      if (hasJob) new CompletionJob(stack, 'Job', { endpoint: endpoint(), properties: asking('Hi') });
      return textIn(stack);
    };
    const context = {
      'aws:cdk:enable-path-metadata': true,
      'aws:cdk:enable-asset-metadata': true,
      'aws:cdk:version-reporting': true,
    };
    const text = textWith({});
    expect(textWith({ source: '2', prompt: 'Judge', context, hasJob: true })).toBe(text);
    expect(textWith({ memory: 256 })).not.toBe(text);
  });

  test.each(['strong', 'weak'])(
    'reads other and nested stacks, and makes no dependency (%s references)',
    (strength) => {
      const gates = newStack('Gates', { '@aws-cdk/core:defaultCrossStackReferences': strength });
      const [data, shop] = ['Data', 'Shop'].map((name) => new Stack(gates.node.root, name));
      new Bucket(data, 'Uploads').grantRead(role(shop));
      new Queue(new NestedStack(shop, 'Inner'), 'Orders');
      review(gates, PromptText.templateOf(shop)).guard(shop);

      expect(namesIn(gates)).toEqual(['Shop/Inner/Orders', 'Shop/Worker', 'Shop/Worker/DefaultPolicy']);
      expect(textIn(gates)).toContain('"${Data/Uploads.Arn}/*"');
      expect(gates.dependencies).toEqual([]);
    },
  );

  test('refuses what is outside its stage', () => {
    const outer = newStack();
    review(new Stack(new Stage(outer.node.root, 'Prod'), 'Shop'), PromptText.templateOf(outer));
    expect(() => assemblyOf(outer)).toThrow(/cannot read Shop, which is outside this stage/);
  });

  test("a secret's reference stays a reference, and a large subject arrives whole in a small template", async () => {
    const stack = newStack();
    const subject = new Stack(stack.node.root, 'Data');
    const Password = SecretValue.secretsManager('db').unsafeUnwrap();
    for (let index = 0; index < 200; index++)
      new CfnResource(subject, `Database${index}`, {
        type: 'Custom::Database',
        properties: { Password, Note: 'é'.repeat(300) },
      });
    review(stack, PromptText.templateOf(subject));
    await world.cloud.deploy(stack);

    const sent = JSON.parse(world.model.requests[0].body.messages[0].content);
    expect(sent).toHaveLength(200);
    expect(sent[0].Properties).toEqual({
      Password: '{{ resolve:secretsmanager:db:SecretString:::}}',
      Note: 'é'.repeat(300),
    });
    expect(JSON.stringify(world.cloud.events[0]).length).toBeLessThan(10_000);
  });

  test('one that CloudFormation could not deliver stops synth', () => {
    const stack = newStack();
    new CfnResource(stack, 'Noise', {
      type: 'Custom::Noise',
      properties: { Text: randomBytes(100_000).toString('hex') },
    });
    review(stack, PromptText.templateOf(stack));
    expect(() => assemblyOf(stack)).toThrow(/Shop\/Review: .* more than CloudFormation can deliver/);
  });
});

describe('iamOf', () => {
  test('gives identities, resource policies and permissions, and nothing else', () => {
    const stack = newStack();
    review(stack, PromptText.iamOf(stack));
    fn(stack, '1').grantInvoke(new iam.ServicePrincipal('sns.amazonaws.com'));
    new Bucket(stack, 'Uploads', { enforceSSL: true });
    new Key(stack, 'Key', { enableKeyRotation: true });
    Tags.of(stack).add('commit', 'abc123');

    const list = listIn(stack);
    expect(list.map(({ Type }) => Type).sort()).toEqual([
      'AWS::IAM::Role',
      'AWS::KMS::Key',
      'AWS::Lambda::Function',
      'AWS::Lambda::Permission',
      'AWS::S3::BucketPolicy',
    ]);
    expect(Object.keys(list.find(({ Name }) => Name === 'Shop/Key').Properties)).toEqual(['KeyPolicy']);
    expect(textIn(stack)).toContain('sts:AssumeRole');
    expect(textIn(stack)).not.toContain('abc123');
  });

  test('follows a function to its role, and a role to policies declared elsewhere', () => {
    const stack = newStack();
    const [worker, other] = [role(stack), role(stack, 'Other')];
    const api = new lambda.Function(stack, 'Api', {
      code: lambda.Code.fromInline('1'),
      handler: 'a.b',
      runtime: lambda.Runtime.NODEJS_24_X,
      role: worker,
    });
    review(stack, PromptText.iamOf(api));
    worker.addManagedPolicy(new iam.ManagedPolicy(stack, 'Managed', { statements: [allowing('s3:*')] }));
    new iam.Policy(new Stack(stack.node.root, 'Late'), 'Shared', {
      roles: [worker, other],
      statements: [allowing('iam:*')],
    });
    other.addToPolicy(allowing('ec2:*'));
    expect(namesIn(stack)).toEqual(['Late/Shared', 'Shop/Api', 'Shop/Managed', 'Shop/Worker']);
  });

  const attach = (scope, to) => {
    new iam.Policy(scope, 'Late', { roles: [to], statements: [allowing('iam:*')] });
    return to;
  };
  const named = (scope) => new iam.Role(scope, 'Worker', { assumedBy: new iam.AccountRootPrincipal(), roleName: 'w' });
  const nested = (scope, id = 'Inner') => new NestedStack(scope, id);
  test.each([
    ["a nested stack's policy", (stack) => attach(nested(nested(stack)), role(stack)), '"Roles":["${Shop/Worker}"]'],
    ["a parent's policy", (stack) => attach(stack, role(nested(stack))).stack, '"Roles":["${Shop/Inner/Worker}"]'],
    ["a sibling's policy", (stack) => attach(nested(stack, 'Other'), role(nested(stack))), 'iam:*'],
    ["a parent's role", (stack) => fn(nested(stack), '1', { role: attach(stack, role(stack)) }).stack, 'iam:*'],
    [
      'a policy attached by name',
      (stack) => {
        attach(stack, iam.Role.fromRoleName(stack, 'Same', 'w'));
        return named(stack);
      },
      'iam:*',
    ],
    [
      'a role used by name',
      (stack) => {
        attach(stack, named(stack));
        return fn(stack, '1', { role: iam.Role.fromRoleName(stack, 'Same', 'w') });
      },
      'iam:*',
    ],
    [
      'a role from outside the app',
      (stack) => fn(stack, '1', { role: iam.Role.fromRoleArn(stack, 'Admin', 'arn:aws:iam::111111111111:role/Admin') }),
      '"Properties":{"Role":"arn:aws:iam::111111111111:role/Admin"}',
    ],
    [
      'a role deep in a property, without what is beside it',
      (stack) =>
        new CfnResource(stack, 'Rule', {
          type: 'AWS::Events::Rule',
          properties: { Targets: [{ Id: 'a' }, { Id: 'b', RoleArn: role(stack).roleArn }] },
        }),
      '"Properties":{"Targets":[{"RoleArn":"${Shop/Worker.Arn}"}]}',
    ],
    [
      'a group that a user is added to',
      (stack) => {
        const [user, group] = [new iam.User(stack, 'User'), new iam.Group(stack, 'Admins')];
        group.addToPolicy(allowing('iam:*'));
        new iam.CfnUserToGroupAddition(stack, 'Joins', { groupName: group.groupName, users: [user.userName] });
        return user;
      },
      'iam:*',
    ],
    [
      "an event bus's policy",
      (stack) => {
        const statement = Object.assign(allowing('events:*'), { sid: 'All' });
        statement.addAnyPrincipal();
        new EventBus(stack, 'Bus').addToResourcePolicy(statement);
        return stack;
      },
      'events:*',
    ],
  ])('shows %s', (_, declare, text) => {
    const stack = newStack();
    review(stack, PromptText.iamOf(declare(stack)));
    expect(textIn(stack)).toContain(text);
  });

  test('a gate blocks a wildcard added later, and is not asked about an unchanged policy', async () => {
    world.model.reply(({ raw }) => says(JSON.stringify({ safe: !raw.includes('iam:*') })));
    const deploy = (...actions) => {
      const stack = newStack();
      const worker = role(stack);
      review(stack, PromptText.iamOf(stack), { expect: [Expectation.fieldEquals('safe', true)] }).guard(worker);
      for (const action of actions) worker.addToPolicy(allowing(action));
      return world.cloud.deploy(stack);
    };
    for (const status of ['CREATE_COMPLETE', 'UPDATE_COMPLETE'])
      expect((await deploy('s3:GetObject')).status).toBe(status);
    expect((await deploy('s3:GetObject', 'iam:*')).reason).toMatch(/^The model said no/);
    expect(world.model.requests).toHaveLength(2);
  });
});

describe('a guard also covers what the review reads', () => {
  const waitsOf = (stack, id) =>
    Object.entries<any>(Template.fromStack(stack).toJSON().Resources)
      .filter(([logicalId]) => logicalId.startsWith(id))
      .flatMap(([, { DependsOn = [] }]) => DependsOn)
      .join();

  test('in its own, a nested or another stack, but not what the gate needs', () => {
    const stack = newStack();
    const [data, late] = ['Data', 'Late'].map((name) => new Stack(stack.node.root, name));
    const worker = role(stack);
    const encryptionKey = new Key(stack, 'Key');
    ChatCompletion.configure(stack, { encryptionKey, role: role(new NestedStack(stack, 'Shared')) });
    const prompt = Fn.join(' ', [PromptText.iamOf(stack.node.root), role(data).roleName]);
    review(stack, prompt).guard(worker);
    worker.addManagedPolicy(new iam.ManagedPolicy(stack, 'Managed', { statements: [allowing('iam:*')] }));
    role(new NestedStack(stack, 'Inner'));
    role(late);
    new Queue(stack, 'Unread');

    const waiting = ['Managed', 'Inner', 'Key', 'Shared', 'Unread'].filter((id) => /Review/.test(waitsOf(stack, id)));
    expect(waiting).toEqual(['Managed', 'Inner']);
    expect([late, data].map(({ dependencies }) => dependencies.includes(stack))).toEqual([true, false]);
  });

  test('from a nested stack, and with two gates', () => {
    const stack = newStack();
    for (const scope of [new NestedStack(stack, 'Gates'), stack]) {
      review(scope, PromptText.iamOf(stack)).guard(role(scope));
    }
    role(stack, 'Other');
    expect(waitsOf(stack, 'Other')).toMatch(/Gates.*Review/);
  });
});

test('run and plan need no --set, and a job takes the text as text', async () => {
  const stack = newStack();
  const queue = new CfnResource(stack, 'Mail', {
    type: 'Custom::Mail',
    properties: { Subject: 'Hi {{ name }} {% if %}', In: stack.region },
  });
  const properties = asking(PromptText.templateOf(queue));
  new ChatCompletion(stack, 'Review', { endpoint: endpoint(), properties });
  new CompletionJob(stack, 'Job', { endpoint: endpoint(), properties });
  const run = (command) => cli([command, '--app', assemblyOf(stack)], { cwd: scratchFolder() });

  const plan = await run('plan');
  expect([plan.status, plan.stdout.includes('--set')]).toEqual([0, false]);
  expect((await run('run')).status).toBe(0);
  expect(world.model.requests.map(({ body }) => body.messages[0].content)).toEqual([textIn(stack), textIn(stack)]);
});

describe('a gate that reads what it guards by reference stops synth with advice', () => {
  test.each([
    ['an attribute', (_, worker) => worker.roleArn, /guards Shop\/Worker and also reads it by reference,/],
    [
      'toJsonString',
      (stack, worker) => stack.toJsonString(allowing('iam:PassRole', worker.roleArn)),
      /guards Shop\/Worker/,
    ],
    [
      'another resource',
      (stack, worker) =>
        new CfnResource(stack, 'Api', { type: 'Custom::Api', properties: { Role: worker.roleArn } }).ref,
      /by reference through Shop\/Api/,
    ],
  ])('through %s', (_, read, message) => {
    const stack = newStack();
    const worker = role(stack);
    review(stack, `Is this safe? ${read(stack, worker)}`).guard(worker);
    expect(() => Template.fromStack(stack)).toThrow(new RegExp(`Shop/Review: .*${message.source}.*PromptText.iamOf`));
  });

  test('in another stack', () => {
    const shop = newStack();
    review(new Stack(shop.node.root, 'Gates'), role(shop).roleArn).guard(shop);
    expect(() => assemblyOf(shop)).toThrow(/Gates\/Review: it guards Shop\/Worker.*PromptText/);
  });
});

test('the example passes as it is, and blocks the wildcard that its flag adds', async () => {
  world.model.reply(({ body }) =>
    says(JSON.stringify({ reason: 'Read', safe: !body.messages[1].content.includes('iam:*') })),
  );
  const { cwd } = await synthExample('iam-review');
  const run = (...more) =>
    cli(['run', '--app', 'tsx app.ts', '--base-url', world.model.baseUrl, '--state', scratchFolder(), ...more], {
      cwd,
      env: { PATH: `${join(cwd, '../../node_modules/.bin')}:${process.env.PATH}` },
    });
  expect((await run()).status).toBe(0);
  expect(await run('--context', 'wildcard=true')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('The model said no'),
  });
}, 120_000);

import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnOutput, NestedStack, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Port, SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { ChatCompletion, ChatCompletionProvider, Expectation, ModelEndpoint } from 'cdk-chat-completions';
import { buildSync } from 'esbuild';
import { ROOT } from '../support/cli';
import { says } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
const add = (scope, id = 'Review', props = {}) =>
  new ChatCompletion(scope, id, { endpoint, properties: asking('Hi'), ...props });
const newRole = (stack, id = 'Mine') =>
  new Role(stack, id, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });

describe.each([
  [
    'a completion',
    (stack, { role, ...options }: any = {}) => {
      if (options.vpc) ChatCompletion.configure(stack, options);
      return add(stack, 'Llm', { role });
    },
  ],
  ['a provider', (stack, options = {}) => new ChatCompletionProvider(stack, 'Llm', { endpoint, ...options })],
])('%s', (_, create) => {
  test('takes a role, and grants go to it', () => {
    const stack = newStack();
    const role = newRole(stack);
    const construct = create(stack, { role });
    new Queue(stack, 'Orders').grantPurge(construct);
    const template = Template.fromStack(stack);
    expect(construct.role).toBe(role);
    template.resourceCountIs('AWS::IAM::Role', 1);
    expect(JSON.stringify(template.findResources('AWS::IAM::Policy'))).toMatch(/s3:PutObject.*sqs:PurgeQueue/);
    template.hasResourceProperties('AWS::Lambda::Function', {
      LoggingConfig: { LogGroup: stack.resolve(construct.logGroup.logGroupName) },
    });
  });

  test('can be connected to in a VPC, and says so outside one', () => {
    const stack = newStack();
    const vpc = new Vpc(stack, 'Vpc');
    new SecurityGroup(stack, 'Model', { vpc }).connections.allowFrom(create(stack, { vpc }), Port.tcp(8000));
    Template.fromStack(stack).hasResourceProperties('AWS::EC2::SecurityGroupIngress', { FromPort: 8000 });
    expect(() => create(newStack()).connections).toThrow(/^Shop\/Llm: .*no VPC/);
  });
});

test("a role that is not the stack's stops synth", () => {
  const stack = newStack();
  add(stack);
  expect(() => add(stack, 'Second', { role: newRole(stack) })).toThrow(/^Shop\/Second: role conflicts/);
});

test('validation changes nothing, and a synth without it is complete', () => {
  const stack = newStack();
  const app = stack.node.root as any;
  add(stack);
  for (let index = 0; index < 200; index++) new CfnOutput(stack, `Own${index}`, { value: 'x' });
  const tree = () => app.node.findAll().map(({ node }) => [node.path, node.metadata.length]);
  const before = tree();
  expect(app.node.findAll().flatMap(({ node }) => node.validate())).toEqual([]);
  expect([tree(), existsSync(join(app.outdir, 'chat-completions'))]).toEqual([before, false]);

  const assembly = app.synth({ skipValidation: true });
  expect(Object.keys(assembly.stacks[0].template.Outputs)).toHaveLength(200);
  expect(readdirSync(join(app.outdir, 'chat-completions'))).toHaveLength(1);
});

test("two copies of the package share a stack's handler, which has the newer one's code", () => {
  const stack = newStack();
  add(stack);
  const other = loadNewerCopy();
  new other.ChatCompletion(stack, 'Re-view', { endpoint, properties: asking(other.PromptText.templateOf(stack)) });

  const template = Template.fromStack(stack);
  const assembly = (stack.node.root as any).outdir;
  const functions = Object.values(template.findResources('AWS::Lambda::Function'));
  expect(
    functions.map(({ Properties }) => readdirSync(join(assembly, `asset.${Properties.Code.S3Key.slice(0, -4)}`))),
  ).toEqual([['newer.js']]);
  expect(Object.keys(template.findOutputs('*'))).toHaveLength(4);
  expect(readdirSync(join(assembly, 'chat-completions'))).toHaveLength(2);
  template.hasResourceProperties('Custom::ChatCompletion', { Constants: JSON.stringify({ 1: '[\n\n]' }) });
});

/** The library once more, as a later release with another handler, on the same CDK. */
function loadNewerCopy() {
  const folder = scratchFolder({ 'package.json': '{"version":"99.0.0"}' });
  mkdirSync(join(folder, 'dist/lambda/completion'), { recursive: true });
  writeFileSync(join(folder, 'dist/lambda/completion/newer.js'), '');
  const { outputFiles } = buildSync({
    entryPoints: [join(ROOT, 'lib/index.ts')],
    bundle: true,
    platform: 'node',
    packages: 'external',
    external: ['cdk-chat-completions/package.json', '*.json'],
    write: false,
  });
  const manifest = join(folder, 'package.json');
  const requireThere = (name) => require(name === 'cdk-chat-completions/package.json' ? manifest : name);
  const loaded = { exports: {} as any };
  new Function('module', 'require', outputFiles[0].text)(
    loaded,
    Object.assign(requireThere, { resolve: () => manifest }),
  );
  return loaded.exports;
}

describe('list prices', () => {
  test("are in no completion's properties, and still reach the metric", async () => {
    await world.deploy();
    expect(JSON.stringify(world.cloud.events[0].ResourceProperties)).not.toMatch(/price/i);
    expect(world.cloud.lambda.metric('Usd')).toEqual([expect.closeTo((12 * 0.15 + 5 * 0.6) / 1e6, 10)]);
  });

  test("leave room in the function's environment, however many models there are", () => {
    const stack = newStack();
    for (let index = 0; index < 150; index++)
      add(stack, `Review${index}`, { properties: asking('Hi', { Model: `private-${index}` }), outputs: false });
    const [{ Properties }] = Object.values(Template.fromStack(stack).findResources('AWS::Lambda::Function'));
    expect(Properties.Environment.Variables.LIST_PRICES.length).toBeLessThan(3000);
  });
});

describe('an export holds 1,024 characters', () => {
  const exporting = (review, stack) =>
    new CfnOutput(stack, 'Note', { value: `Note: ${review.content}`, exportName: 'note' });

  test.each([
    [1018, undefined],
    [1019, expect.stringMatching(/^The output Note exports content in 1025 characters, and an export holds 1024/)],
  ])('with an answer of %i', async (length, reason) => {
    world.model.reply(says('x'.repeat(length)));
    expect((await world.deploy({}, exporting)).reason).toEqual(reason);
  });

  test.each([
    ['a stack', (stack) => stack],
    ['a nested stack', (stack) => new NestedStack(stack, 'Inner')],
  ])('and the handler hears of one that the CDK adds for %s', (_, scopeIn) => {
    const stack = newStack('Shop', { '@aws-cdk/core:defaultCrossStackReferences': 'strong' });
    const scope = scopeIn(stack);
    new CfnOutput(new Stack(stack.node.root, 'Other'), 'Copy', { value: add(scope).content });
    Template.fromStack(scope).hasResourceProperties('Custom::ChatCompletion', {
      Settings: Match.stringLikeRegexp('"attributes":\\["Content"\\]'),
    });
  });
});

describe("a no on a stack's first deploy", () => {
  const gate = { expect: [Expectation.fieldEquals('safe', true)] };
  beforeEach(() => world.model.reply(says('{"safe":false,"reason":"It drops a table"}'), says('{"safe":true}')));

  test('stands, although the next deploy has a new bucket', async () => {
    for (let tries = 0; tries < 2; tries++) {
      expect(await world.deploy(gate)).toMatchObject({
        status: 'ROLLBACK_COMPLETE',
        reason: expect.stringMatching(/^The model said no.*It drops a table.*waive the key/),
      });
    }
    expect(world.model.requests).toHaveLength(1);
  });

  test('gives way to a waiver', async () => {
    const [, key] = /waive the key (\w+)/.exec((await world.deploy(gate)).reason);
    expect((await world.deploy({ ...gate, waivers: [{ key, reason: 'Hotfix' }] })).status).toBe('CREATE_COMPLETE');
  });

  test('does not hold back a changed request', async () => {
    await world.deploy(gate);
    expect((await world.deploy({ ...gate, properties: asking('Keep the table') })).status).toBe('CREATE_COMPLETE');
  });

  test("leaves a sensitive answer's words in the stack's own bucket", async () => {
    await world.deploy({ ...gate, sensitive: true });
    expect((await world.deploy({ ...gate, sensitive: true })).reason).toMatch(/^The model said no(?!.*drops)/s);
    const outside = world.cloud.aws.s3.under('cdk-').filter((address) => address.includes('/chat-completions/'));
    expect(outside.map((address) => world.cloud.aws.s3.text(address))).toEqual([expect.not.stringContaining('drops')]);
  });
});

import { CfnOutput, CfnParameter, Duration, SecretValue, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { ChatCompletion, Expectation, ModelEndpoint } from 'cdk-chat-completions';
import { asking, newStack } from '../support/world';

const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
const add = (stack, id = 'Review', props = {}) =>
  new ChatCompletion(stack, id, { endpoint, properties: asking('Hi'), ...props });
const secret = (stack, name = 'openai') => Secret.fromSecretNameV2(stack, name, name);
const statements = (stack) =>
  Object.values(Template.fromStack(stack).findResources('AWS::IAM::Policy')).flatMap(
    (policy) => policy.Properties.PolicyDocument.Statement,
  );

// Users' stacks hold these; a change would replace their bucket or fail their deploy.
const IDS = [
  'ChatCompletionsBucket01698E06',
  'ChatCompletionsBucketPolicy8E592414',
  'ChatCompletionsFunctionA7ED5C8F',
  'ChatCompletionsLogs3DB19E53',
  'ChatCompletionsRole008E7C3A',
  'ChatCompletionsRoleDefaultPolicyAB0B553A',
  'ReviewDAFB1C41',
];

test('logical ids are fixed, whatever the model, secret, timeout or siblings', () => {
  const changed = newStack();
  add(changed, 'Sibling', { outputs: false });
  add(changed, 'Review', {
    endpoint: ModelEndpoint.openAi({ apiKey: secret(changed) }),
    properties: asking('Ho', { Model: 'gpt-4.1' }),
    timeout: Duration.minutes(1),
  });
  for (const stack of [add(newStack()).node.scope, changed]) {
    const { Resources, Outputs } = Template.fromStack(stack as Stack).toJSON();
    expect(
      Object.keys(Resources)
        .filter((id) => !id.startsWith('Sibling'))
        .sort(),
    ).toEqual(IDS);
    expect(Resources[IDS.at(-1)].Properties.ServiceToken).toEqual({ 'Fn::GetAtt': [IDS[2], 'Arn'] });
    expect(Object.keys(Outputs)).toEqual(['ReviewAnswer', 'ReviewJson']);
  }
});

test("the template shows each property under the user's key, in ASCII", () => {
  const stack = newStack();
  add(stack, 'Review', { properties: asking('Café', { Max_Tokens: '5' }) });
  Template.fromStack(stack).hasResourceProperties('Custom::ChatCompletion', {
    Request: { Model: '"gpt-4o-mini"', Messages: '[{"role":"user","content":"Caf\\u00e9"}]', Max_Tokens: '5' },
  });
});

test('a long value moves to an asset, and only that object is granted', () => {
  const stack = newStack();
  add(stack, 'Review', { properties: asking('x'.repeat(17_000)) });
  const [{ Properties }] = Object.values(Template.fromStack(stack).findResources('Custom::ChatCompletion'));
  expect(Object.keys(Properties.Request)).toEqual(['Model']);
  const onAssets = statements(stack).filter((statement) => JSON.stringify(statement).includes('-assets-'));
  expect(onAssets).toHaveLength(1);
  expect(onAssets[0].Resource['Fn::Join'][1].at(-1)).toBe(`/${Properties.RequestFile.Key}`);
});

test('the role may do only what the handler does', () => {
  const stack = newStack();
  add(stack, 'Review', { endpoint: ModelEndpoint.openAi({ apiKey: secret(stack) }) });
  expect(
    statements(stack)
      .flatMap((statement) => statement.Action)
      .sort(),
  ).toEqual([
    'logs:CreateLogStream',
    'logs:PutLogEvents',
    's3:GetObject',
    's3:ListBucket',
    's3:PutObject',
    'secretsmanager:GetSecretValue',
  ]);
  Template.fromStack(stack).hasResourceProperties('AWS::IAM::Role', { ManagedPolicyArns: Match.absent() });
});

test('by default the bucket is retained and logs expire', () => {
  const stack = newStack();
  add(stack);
  Template.fromStack(stack).hasResource('AWS::S3::Bucket', { DeletionPolicy: 'Retain' });
  Template.fromStack(stack).hasResourceProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 });
});

describe('settings for a stack', () => {
  test('apply to its handler, which waits for its routes', () => {
    const stack = newStack();
    const options = {
      vpc: new Vpc(stack, 'Vpc'),
      encryptionKey: new Key(stack, 'Kms'),
      logRetention: RetentionDays.ONE_DAY,
    };
    ChatCompletion.configure(stack, options);
    add(stack);
    ChatCompletion.configure(stack, { ...options });
    const template = Template.fromStack(stack);
    template.hasResource('AWS::Lambda::Function', {
      Properties: { VpcConfig: Match.anyValue() },
      DependsOn: Match.arrayWith([Match.stringLikeRegexp('DefaultRoute')]),
    });
    template.hasResourceProperties('AWS::Logs::LogGroup', { RetentionInDays: 1, KmsKeyId: Match.anyValue() });
  });

  test('stop synth when they conflict', () => {
    const stack = newStack();
    add(stack);
    expect(() => ChatCompletion.configure(stack, { logRetention: RetentionDays.ONE_DAY })).toThrow(
      /^Shop: logRetention conflicts with the settings already fixed by Shop\/Review/,
    );
  });

  test('may name a secret, key and bucket of another stack without making a cycle', () => {
    const shared = newStack('Shared');
    const encryptionKey = new Key(shared, 'Kms');
    const stack = new Stack(shared.node.root, 'Shop');
    ChatCompletion.configure(stack, { encryptionKey, bucket: new Bucket(shared, 'Answers', { encryptionKey }) });
    add(stack, 'Review', { endpoint: ModelEndpoint.openAi({ apiKey: new Secret(shared, 'Key', { encryptionKey }) }) });
    expect(statements(stack).filter((statement) => String(statement.Action).includes('kms:Decrypt'))).toHaveLength(3);
    expect(shared.dependencies).toEqual([]);
  });
});

describe('default outputs give way', () => {
  test("to the user's own outputs when there are too many", () => {
    const stack = newStack();
    add(stack, 'First');
    add(stack, 'Second');
    for (let index = 0; index < 197; index++) new CfnOutput(stack, `Own${index}`, { value: 'x' });
    expect(Object.keys(Template.fromStack(stack).toJSON().Outputs).filter((name) => !name.startsWith('Own'))).toEqual([
      'FirstAnswer',
      'FirstJson',
    ]);
    Annotations.fromStack(stack).hasWarning('/Shop/Second', Match.stringLikeRegexp('default outputs are left out'));
  });

  test("to the user's own output of the same name", () => {
    const stack = newStack();
    add(stack);
    new CfnOutput(stack, 'ReviewAnswer', { value: 'mine' });
    const { Outputs } = Template.fromStack(stack).toJSON();
    expect(Object.keys(Outputs)).toHaveLength(3);
    expect(Outputs.ReviewAnswer).toEqual({ Value: 'mine' });
  });
});

test.each([
  ['strong', 1],
  ['weak', 0],
])('an answer that crosses stacks by a %s reference gives %i warning(s)', (strength, warnings) => {
  const stack = newStack('Shop', { '@aws-cdk/core:defaultCrossStackReferences': strength });
  new StringParameter(new Stack(stack.node.root, 'Other'), 'Copy', { stringValue: add(stack).content });
  expect(Annotations.fromStack(stack).findWarning('/Shop/Review', Match.stringLikeRegexp('is exported'))).toHaveLength(
    warnings,
  );
});

const schema = { type: 'object', properties: { reason: { type: 'string' } } };
const structured = { properties: asking('Hi', { ResponseFormat: { json_schema: { name: 'a', schema } } }) };
const at = (stack, baseUrl, more = {}) => ({
  endpoint: ModelEndpoint.openAiCompatible({ baseUrl, apiKey: secret(stack), ...more }),
});

test.each([
  [
    'a key over plain HTTP',
    (stack) => add(stack, 'Review', at(stack, 'http://llm.internal/v1')),
    /plain HTTP.*allowInsecureHttp/,
  ],
  [
    'a key over plain HTTP to a deploy-time host',
    (stack) => add(stack, 'Review', at(stack, `http://${new CfnParameter(stack, 'Host').valueAsString}/v1`)),
    /plain HTTP/,
  ],
  [
    'a password in the URL',
    (stack) => add(stack, 'Review', at(stack, 'https://me:hunter2@llm.example.com')),
    /^(?!.*hunter2).*holds a credential/,
  ],
  ['a URL with no scheme', (stack) => add(stack, 'Review', at(stack, 'localhost:11434')), /not an http\(s\) URL/],
  [
    'a timeout past Lambda',
    (stack) => add(stack, 'Review', { timeout: Duration.minutes(15) }),
    /1 second to 14 minutes/,
  ],
  [
    'outputs of a sensitive answer',
    (stack) => add(stack, 'Review', { sensitive: true, outputs: true }),
    /sensitive answer/,
  ],
  [
    'a misspelt field',
    (stack) => add(stack, 'Review', structured).field('reson'),
    /no field reson; did you mean reason\?/,
  ],
  [
    'a gate on a misspelt field',
    (stack) => add(stack, 'Review', { ...structured, expect: [Expectation.fieldEquals('x', 1)] }),
    /no field x/,
  ],
  ['a bad pattern', (stack) => add(stack, 'Review', { expect: [Expectation.matches('(')] }), /regular expression/],
  [
    'a waiver with no reason',
    (stack) =>
      add(stack, 'Review', { expect: [Expectation.lacks('x')], waivers: [{ key: 'a'.repeat(32), reason: '' }] }),
    /and a reason/,
  ],
  [
    'messages as joined JSON text',
    (stack) => {
      add(stack, 'Review', {
        properties: { Model: 'm', Messages: stack.toJsonString([{ role: 'user', content: stack.region }]) },
      });
      Template.fromStack(stack);
    },
    /without toJsonString/,
  ],
  ['an undeclared tool', (stack) => add(stack).toolArguments('page'), /page is not among the tools/],
  ['a choice past N', (stack) => add(stack).choice(1).content, /N is 1/],
  ['a guard around itself', (stack) => add(stack).guard(stack), /cannot guard Shop/],
  [
    'a secret in the prompt',
    (stack) =>
      Template.fromStack(
        add(stack, 'Review', { properties: asking(SecretValue.secretsManager('db').unsafeUnwrap()) }).node
          .scope as Stack,
      ),
    /SecretValue cannot be part of a request/,
  ],
])('%s stops synth', (_, build, message) => {
  expect(() => build(newStack())).toThrow(message);
  expect(() => build(newStack())).toThrow(/Shop\/Review: /);
});

test('an endpoint may opt in to plain HTTP', () => {
  const stack = newStack();
  add(stack, 'Review', at(stack, 'http://llm.internal/v1', { allowInsecureHttp: true }));
  Template.fromStack(stack).resourceCountIs('Custom::ChatCompletion', 1);
});

import { CfnParameter } from 'aws-cdk-lib';
import { Role } from 'aws-cdk-lib/aws-iam';
import { ChatCompletion, ModelEndpoint } from 'cdk-chat-completions';
import { allows } from '../support/cloud/iam';
import { asking } from '../support/world';
import { DIALECTS, useEndpoints } from './support';

const world = useEndpoints();
const { says, fails } = DIALECTS.converse;
beforeEach(() => world.model.reply(says('Hello')));

const CLAUDE = 'anthropic.claude-sonnet-4-5-20250929-v1:0';
const model = (id, region = 'us-east-1') => `arn:aws:bedrock:${region}::foundation-model/${id}`;
const own = (resource, region = 'us-east-1') => `arn:aws:bedrock:${region}:123456789012:${resource}`;

async function deploy(Model, options: any = () => ({}), parameters = {}) {
  const props = (stack) => ({
    endpoint: ModelEndpoint.bedrock({ baseUrl: world.origin, ...options(stack) }),
    properties: asking('Hi', { Model: typeof Model === 'function' ? Model(stack) : Model }),
  });
  expect(await world.deploy(props, undefined, { parameters })).not.toHaveProperty('reason');
}

function may(resource, profile?, action = 'bedrock:InvokeModel') {
  const statements = [...world.cloud.aws.roles.values()].flat();
  return allows(statements, action, resource, { 'bedrock:InferenceProfileArn': profile });
}

describe.each([
  ['at synth', (id) => deploy(id)],
  ['at deploy time', (id) => deploy((stack) => new CfnParameter(stack, 'Id').valueAsString, undefined, { Id: id })],
])('a model that is known %s', (_, deployWith) => {
  test.each([
    [CLAUDE, model(CLAUDE)],
    ['zai.glm-4.7', model('zai.glm-4.7')],
    [model(CLAUDE), model(CLAUDE)],
    [own('provisioned-model/abc'), own('provisioned-model/abc')],
  ])('%s is granted alone', async (id, resource) => {
    await deployWith(id);
    expect([may(resource), may(model('other')), may(model(CLAUDE, 'eu-west-1'))]).toEqual([true, false, false]);
    expect(world.model.requests[0].path).toBe(`/model/${encodeURIComponent(id)}/converse`);
  });

  test.each([
    [`jp.${CLAUDE}`, own(`inference-profile/jp.${CLAUDE}`)],
    [`global.${CLAUDE}`, own(`inference-profile/global.${CLAUDE}`)],
    [own(`inference-profile/us.${CLAUDE}`), own(`inference-profile/us.${CLAUDE}`)],
    [own('application-inference-profile/abc'), own('application-inference-profile/abc')],
  ])('%s is granted with its model in every Region, through it alone', async (id, profile) => {
    await deployWith(id);
    expect([may(profile), may(model(CLAUDE, 'ap-northeast-3'), profile), may(model(CLAUDE, ''), profile)]).toEqual([
      true,
      true,
      true,
    ]);
    expect([may(model(CLAUDE)), may(own('inference-profile/us.other'))]).toEqual([false, false]);
  });
});

test('a model that another completion picks makes no cycle', async () => {
  world.model.reply(says('amazon.nova-lite-v1:0'));
  const endpoint = ModelEndpoint.bedrock({ baseUrl: world.origin });
  await deploy((stack) => new ChatCompletion(stack, 'Pick', { endpoint, properties: asking('Which?') }).content);
  expect(may(model('amazon.nova-lite-v1:0'))).toBe(true);
});

test('another Region is signed for and granted', async () => {
  await deploy(CLAUDE, (stack) => ({ region: new CfnParameter(stack, 'Region').valueAsString }), {
    Region: 'eu-west-3',
  });
  expect(world.model.requests[0].headers.authorization).toContain('/eu-west-3/bedrock/');
  expect([may(model(CLAUDE, 'eu-west-3')), may(model(CLAUDE))]).toEqual([true, false]);
});

test.each(['g1', own('guardrail/g1')])(
  'the guardrail %s is sent and granted, and a new version asks afresh',
  async (id) => {
    for (const version of ['1', '1', 'DRAFT']) await deploy(CLAUDE, () => ({ guardrail: { id, version } }));
    expect(world.model.requests.map(({ body }) => body.guardrailConfig)).toEqual([
      { guardrailIdentifier: id, guardrailVersion: '1', trace: 'enabled' },
      { guardrailIdentifier: id, guardrailVersion: 'DRAFT', trace: 'enabled' },
    ]);
    expect(may(own('guardrail/g1'), undefined, 'bedrock:ApplyGuardrail')).toBe(true);
  },
);

test('a role is assumed, and the handler gets no model of its own', async () => {
  const RoleArn = 'arn:aws:iam::210987654321:role/Models';
  world.cloud.aws.operations.AssumeRole = (input, caller) => {
    caller.demand('sts:AssumeRole', input.RoleArn);
    return `<Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
      <SessionToken>${input.ExternalId}</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>`;
  };
  await deploy(CLAUDE, (stack) => ({ role: Role.fromRoleArn(stack, 'Models', RoleArn), externalId: 'shop' }));
  expect(world.model.requests[0].headers).toMatchObject({
    authorization: expect.stringContaining('Credential=assumed/'),
    'x-amz-security-token': 'shop',
  });
  expect(may(model(CLAUDE))).toBe(false);
});

test("a fresh grant's first denials are waited out", async () => {
  const denied = fails(403, 'User: arn:aws:sts::1:assumed-role/x is not authorized to perform: bedrock:InvokeModel');
  world.model.reply(denied, denied, says('Hello'));
  await deploy(CLAUDE);
  expect(world.model.requests).toHaveLength(3);
});

test('a bare request has no empty group and no null', async () => {
  await deploy(CLAUDE);
  expect(world.model.requests[0].body).toEqual({ messages: [{ role: 'user', content: [{ text: 'Hi' }] }] });
});

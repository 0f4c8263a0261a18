import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnOutput, CfnParameter, CfnResource, SecretValue } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ChatCompletionProvider, ModelEndpoint } from 'cdk-chat-completions';
import { cli } from '../support/cli';
import { callsTool, completion, fails, says } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { API_KEY, asking, newStack, useWorld } from '../support/world';

const world = useWorld();
const OUTAGE = fails(503, {}, { 'retry-after': '600' });
const sent = () => world.model.requests.map(({ body }) => body);
let ServiceToken: string;

async function provide(props: any = {}) {
  const stack = newStack('Platform');
  const own = typeof props === 'function' ? props(stack) : props;
  new ChatCompletionProvider(stack, 'Llm', { endpoint: world.endpoint(stack), ...own });
  [ServiceToken] = Object.values<string>(((await world.cloud.deploy(stack)) as any).outputs);
}

/** Deploys a hand-written resource, `Note`, with an output for each attribute that is read. */
async function deploy(properties, reads = ['Content'], stackName = 'Shop') {
  const stack = newStack(stackName);
  const note = new CfnResource(stack, 'Note', {
    type: 'Custom::ChatCompletion',
    properties: { ServiceToken, ...properties },
  });
  for (const [index, name] of reads.entries())
    new CfnOutput(stack, `Read${index}`, { value: note.getAtt(name).toString() });
  const { outputs = {}, ...rest }: any = await world.cloud.deploy(stack);
  return { ...rest, values: Object.values<string>(outputs) };
}

describe('a hand-written resource', () => {
  beforeEach(() => provide());

  test("is asked with its types back and the owner's key, and gives its attributes", async () => {
    world.model.reply(says('{"kind":"fix","risks":[{"level":2}]}'));
    const { values } = await deploy(
      asking('Hi', { Temperature: 0, max_tokens: 50, Store: false, User: '007', ServiceTimeout: 60 }),
      ['FinishReason', 'TotalTokens', 'Field.kind', 'Field.risks.0.level', 'ResultAddress', 'Content'],
    );
    expect(sent()).toEqual([
      {
        model: 'gpt-4o-mini',
        messages: [{ role: 'user', content: 'Hi' }],
        temperature: 0,
        max_tokens: 50,
        store: false,
        user: '007',
      },
    ]);
    expect(world.model.requests[0].headers.authorization).toBe(`Bearer ${API_KEY}`);
    expect(values.slice(0, 4)).toEqual(['stop', '17', 'fix', '2']);
    expect(JSON.parse(world.cloud.aws.s3.text(values[4])).answer.content).toBe(values[5]);
  });

  test('gives tool arguments and further choices, listed or not', async () => {
    const choices = [callsTool('page', { team: 'shop' }).body.choices[0], completion('Second').choices[0]];
    world.model.reply(says('', { choices }));
    const reads = ['ToolArguments.page.team', 'Choice.1.Content'];
    for (const Attributes of [undefined, reads]) {
      const { values } = await deploy(asking('Hi', { N: 2, Tool: { Function: { Name: 'page' } }, Attributes }), reads);
      expect(values).toEqual(['shop', 'Second']);
    }
  });

  test('asks again for an edit or a Revision, and not for a respelling or a way back', async () => {
    const answers: string[] = [];
    for (const properties of [
      asking('A'),
      { model: 'gpt-4o-mini', messages: [{ Role: 'user', Content: 'A' }] },
      asking('B'),
      asking('A'),
      asking('A', { Revision: 2 }),
    ])
      answers.push(...(await deploy(properties)).values);
    expect(answers).toEqual(['Answer 1 to: A', 'Answer 1 to: A', 'Answer 2 to: B', 'Answer 1 to: A', 'Answer 3 to: A']);
  });

  test("shares nothing with another stack's, whatever its Name", async () => {
    const read = (stackName, Name) => deploy(asking('Hi', { Name }), ['Content', 'ResultAddress'], stackName);
    const results = [
      await read('Shop', 'Note'),
      await read('Other', 'Note'),
      await read('Third', '../../Shop/completions/Note'),
    ];
    expect(results.map(({ values }) => values[0])).toEqual([1, 2, 3].map((count) => `Answer ${count} to: Hi`));
    expect(results[2].values[1]).toMatch(/\/stacks\/\d+\/[\w-]+\/Third\/completions\/[\w-]+\/\w+\.json$/);
  });

  test('keeps a no through a failed first deploy, until it is waived', async () => {
    world.model.reply(says('{"safe":false,"risk":2,"reason":"It drops a table"}'), says('{"safe":true}'));
    const gated = asking('Hi', {
      Expect: [
        { Field: 'safe', Equals: true },
        { field: 'risk', max: 3 },
        { Lacks: 'DELETE', IgnoreCase: true },
      ],
    });
    await deploy(gated);
    const { reason } = await deploy(gated);
    expect(reason).toMatch(/^The model said no: expected safe to be "true", got false\. Its reason: It drops a table/);
    const Waivers = [{ Key: /waive the key (\w+)/.exec(reason)?.[1], Reason: 'Hotfix' }];
    expect((await deploy({ ...gated, Waivers }, ['Verdict'])).values[0]).toMatch(/^rejected \(waived: Hotfix\)/);
    expect(sent()).toHaveLength(1);
  });

  test('goes on through an outage with WhenUnanswered', async () => {
    world.model.reply(OUTAGE, says('Real'), OUTAGE);
    const read = async (prompt, WhenUnanswered) =>
      (await deploy(asking(prompt, { WhenUnanswered }), ['Content', 'Verdict'])).values;
    expect(await read('A', { Use: 'Soon' })).toEqual(['Soon', expect.stringMatching(/^unanswered: HTTP 503 from/)]);
    expect(await read('B', { Use: 'Soon' })).toEqual(['Real', 'passed']);
    expect((await read('C', { KeepPrevious: 'Soon' }))[0]).toBe('Real');
    world.model.reply(says('At last'));
    expect(await read('A', { Use: 'Soon' })).toEqual(['At last', 'passed']);
  });

  test('that is advisory goes on through an outage, or fails with the status and host where it reads more', async () => {
    world.model.reply(OUTAGE);
    const read = (name) =>
      deploy(asking('Hi', { Expect: [{ Lacks: 'x' }], Advisory: true, Attributes: [name] }), [name]);
    for (const name of ['Content', 'ResultAddress']) expect((await read(name)).reason).toMatch(/HTTP 503 from 127/);
    expect((await read('Verdict')).values[0]).toMatch(/^unanswered \(advisory\): HTTP 503 from 127/);
  });

  test('gets only the outputs that it lists', async () => {
    await deploy(asking('Hi', { Sensitive: true, Expect: [{ Lacks: 'x' }], Attributes: ['Verdict'] }), []);
    expect(world.cloud.replies.at(-1).Data).toEqual({ Verdict: 'passed' });
  });

  describe('with a long answer', () => {
    const long = { kind: 'fix', summary: 's'.repeat(1500), a: 'a'.repeat(1400), b: 'b'.repeat(1400) };
    beforeEach(() => world.model.reply(says(JSON.stringify(long))));

    test('gets the short values, and never a cut one', async () => {
      expect((await deploy(asking('Hi'), ['Field.kind', 'TotalTokens'])).values).toEqual(['fix', '17']);
      expect(Object.keys(world.cloud.replies.at(-1).Data)).not.toContain('Content');
    });

    test('gets what it lists, or our own failure', async () => {
      const { values } = await deploy(asking('Hi', { Attributes: ['Field.summary', 'Answer'] }), [
        'Field.summary',
        'Answer',
      ]);
      expect(values).toEqual([long.summary, expect.stringContaining('... [cut; the whole answer is at s3://')]);
      expect((await deploy(asking('Hi', { Attributes: ['Content'] }))).reason).toMatch(
        /^The stack reads more than fits/,
      );
    });
  });

  test('that is wrong fails before any call, with the place and the fix', async () => {
    for (const [more, message] of [
      [{ BaseUrl: world.model.baseUrl }, /^BaseUrl cannot be set/],
      [{ ApiKeySecret: 'other' }, /^ApiKeySecret cannot be set/],
      [{ Endpoint: world.model.baseUrl }, /^Endpoint names no endpoint of the provider; use one of "default"/],
      [{ Endpoint: { BaseUrl: world.model.baseUrl } }, /^Endpoint is a map; use text/],
      [{ Endpoint: 'constructor' }, /^Endpoint names no endpoint/],
      [{ Fallbacks: [{ Model: 'm', BaseUrl: 'x' }] }, /^Fallbacks\[0\]\.BaseUrl is not known here/],
      [{ Settings: '{}' }, /Settings is not a known property/],
      [{ Temperature: 3 }, /^Temperature is 3; use a number from 0 to 2/],
      [{ Temprature: 1 }, /did you mean Temperature/],
      [{ Revison: 1 }, /did you mean Revision/],
      [{ Timeout: 900 }, /^Timeout is 900; use a whole number from 1 to 840/],
      [{ Expect: [{ Field: 'safe' }] }, /^Expect\[0\] is not one expectation/],
      [{ Expect: [{ Matches: '(' }] }, /regular expression/],
      [{ Expect: [{ Lacks: 'x' }], WhenUnanswered: { Use: 'y' } }, /past a gate that judged nothing/],
      [
        { ResponseFormat: 'json_object', Messages: [{ role: 'user', content: 'JSON' }], WhenUnanswered: { Use: 'y' } },
        /not JSON that fits/,
      ],
      [{ WhenUnanswered: { Use: 'a', KeepPrevious: 'b' } }, /use one of Use and KeepPrevious/],
      [{ Expect: [{ Lacks: 'x' }], Advisory: true }, /must list what the stack reads; add Attributes/],
      [{ Attributes: ['Text'] }, /^Attributes lists Text/],
      [{ ExtraBody: { top_k: 40 } }, /give ExtraBody as JSON text/],
    ] as const)
      expect((await deploy(asking('Hi', more))).reason).toMatch(message);
    expect(sent()).toEqual([]);
  });
});

test('a resource picks endpoints by name, with their defaults and deploy-time values', async () => {
  await provide((stack) => ({
    endpoints: {
      spare: ModelEndpoint.openAiCompatible({
        baseUrl: new CfnParameter(stack, 'Url', { default: `${world.model.baseUrl}/spare` }).valueAsString,
        defaults: { Temperature: 0 },
        // Too long for the function's environment.
        headers: { 'x-note': 'n'.repeat(3000) },
      }),
    },
  }));
  world.model.reply(({ path }) => (path.includes('spare') ? says('Spare') : fails(404)));
  expect((await deploy(asking('A', { Endpoint: 'spare' }))).values).toEqual(['Spare']);
  expect(sent()[0].temperature).toBe(0);
  const Fallbacks = [{ Model: 'small', Endpoint: 'spare' }];
  expect((await deploy(asking('B', { Fallbacks }))).reason).toMatch(
    /^Fallbacks\[0\]\.Endpoint has a default for Temperature/,
  );
  expect((await deploy(asking('B', { Fallbacks, Temperature: 0 }))).values).toEqual(['Spare']);
});

describe("the owner's limits", () => {
  const limits = { models: ['gpt-4o-mini', 'small'], maxTokens: 100 };

  test('cap a request that has no cap, and refuse the ways round them', async () => {
    await provide(limits);
    for (const [more, message] of [
      [{ Model: 'gpt-4o' }, /^The provider does not allow the model gpt-4o; use gpt-4o-mini or small/],
      [{ Fallbacks: [{ Model: 'gpt-4o' }] }, /does not allow the model gpt-4o/],
      [{ max_completion_tokens: 101 }, /^MaxTokens is 101, and the provider allows 100/],
      [{ MaxTokens: 60, N: 2 }, /for each of 2 choices/],
      [{ extra_body: '{"n_predict":9000}' }, /^ExtraBody could get round/],
    ] as const)
      expect((await deploy(asking('Hi', more))).reason).toMatch(message);
    await deploy(asking('Hi'));
    expect(sent()).toMatchObject([{ max_tokens: 100 }]);
  });

  test('do not fail a rollback after they have tightened', async () => {
    await provide();
    const before = asking('Hi', { Model: 'gpt-4o' });
    await deploy(before);
    await provide(limits);
    expect((await deploy({ ...before, Revision: '2' })).status).toBe('UPDATE_ROLLBACK_COMPLETE');
    expect(sent()).toHaveLength(1);
  });
});

test.each([
  ['a stand-in', OUTAGE],
  ['an answer', says('Shown')],
])('a rollback brings back %s after the owner has removed its model and its endpoint', async (_, reply) => {
  const provideOnly = (name) => provide((stack) => ({ models: [name], endpoints: { [name]: world.endpoint(stack) } }));
  const using = (name) => asking('Hi', { Model: name, Endpoint: name, WhenUnanswered: { Use: 'Soon' } });
  world.model.reply(reply, says('Rolled back'));
  await provideOnly('a');
  const { values } = await deploy(using('a'));
  await provideOnly('b');
  expect((await deploy(using('b'), ['Absent'])).status).toBe('UPDATE_ROLLBACK_COMPLETE');
  expect([world.cloud.replies.at(-1).Data.Content, sent().length]).toEqual([values[0], 2]);
});

describe('the construct', () => {
  const endpoint = ModelEndpoint.bedrock();

  test("exports its token, and grants just the allowed models and one stack's results", () => {
    const stack = newStack();
    const provider = new ChatCompletionProvider(stack, 'Llm', { endpoint, models: ['amazon.nova-micro-v1:0'] });
    const reader = new Role(stack, 'Reader', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    provider.grantReadResults(reader, 'Web');
    provider.grantUse(reader);
    const template = Template.fromStack(stack);
    template.hasOutput('*', { Export: { Name: 'chat-completions' } });
    const policies = JSON.stringify(template.findResources('AWS::IAM::Policy'));
    expect(policies.match(/foundation-model\/[^"]+/g)).toEqual(['foundation-model/amazon.nova-micro-v1:0']);
    expect(policies).toMatch(/\/Web\/\*.*lambda:InvokeFunction/);
  });

  test.each([
    [{}, /it has no endpoint/],
    [{ endpoint, endpoints: { default: endpoint } }, /have the same name/],
    [{ endpoint, models: [] }, /models is empty/],
    [{ endpoint, maxTokens: 0 }, /maxTokens is 0/],
    [
      { endpoint: ModelEndpoint.bedrock({ headers: { 'x-team': SecretValue.secretsManager('a').unsafeUnwrap() } }) },
      /SecretValue/,
    ],
  ])('refuses what cannot work (%#)', (props, message) => {
    expect(() => Template.fromStack(new ChatCompletionProvider(newStack(), 'Llm', props).node.scope as any)).toThrow(
      message,
    );
  });
});

describe('provider --out', () => {
  test("writes the construct's resources, permissions and code", async () => {
    const out = join(scratchFolder(), 'new');
    for (let runs = 0; runs < 2; runs++) expect((await cli(['provider', '--out', out])).status).toBe(0);
    const written = JSON.parse(readFileSync(join(out, 'template.json'), 'utf8'));
    const stack = newStack();
    new ChatCompletionProvider(stack, 'Llm', {
      endpoint: ModelEndpoint.openAi({ apiKey: Secret.fromSecretNameV2(stack, 'Key', 'openai') }),
    });

    const essentials = ({ Resources }) => {
      const byType = Object.fromEntries(Object.values<any>(Resources).map((resource) => [resource.Type, resource]));
      const { Handler, Runtime, Architectures, MemorySize, Timeout } = byType['AWS::Lambda::Function'].Properties;
      const actions = new Set(
        JSON.stringify(Resources).match(/"(cloudformation|logs|s3|secretsmanager|sts):[A-Z*]\w*"/g),
      );
      return [
        Handler,
        Runtime,
        Architectures,
        MemorySize,
        Timeout,
        actions,
        byType['AWS::S3::Bucket'],
        byType['AWS::Logs::LogGroup'].Properties,
      ];
    };
    expect(essentials(written)).toEqual(essentials(Template.fromStack(stack).toJSON() as any));
    expect(readFileSync(join(out, written.Resources.Function.Properties.Code, 'index.js'), 'utf8')).toContain(
      'handler',
    );
  });

  test('does not overwrite another template', async () => {
    const out = scratchFolder();
    writeFileSync(join(out, 'template.json'), '{"Resources":{}}');
    expect(await cli(['provider', '--out', out])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('is another template'),
    });
  });
});

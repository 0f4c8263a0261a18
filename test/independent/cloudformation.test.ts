import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { cli } from '../support/cli';
import { fails, says, startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { MINISTACK } from './support/ministack';
import { execute, succeed, useServer } from './support/processes';
import { PYTHON, PYTHON_HOME } from './support/tools';

const TEMPLATES = join(__dirname, 'templates');
const SECRET_ELSEWHERE = 'arn:aws:secretsmanager:eu-west-1:111122223333:secret:team/key-AbCdEf';
const FIX = '{"kind":"fix","risk":1}';
const FEATURE = '{"kind":"feature","risk":2}';

describe('the provider on ministack, with no CDK and no bootstrap', () => {
  const server = useServer(MINISTACK);
  const config = () => ({ endpoint: server.url, forcePathStyle: true });
  const out = scratchFolder();
  const packaged = join(scratchFolder(), 'packaged.yaml');
  let model;

  // Version 1 of the command does not always follow the variable, and its uploads ignore the flag.
  const awsCli = (...args: string[]): Parameters<typeof execute> => [
    PYTHON,
    ['-m', 'awscli', '--endpoint-url', server.url, '--region', 'us-east-1', ...args],
    { AWS_ENDPOINT_URL: server.url },
  ];
  const aws = (...args: string[]) => awsCli('cloudformation', ...args);
  const deploy = (stack: string, template: string, ...parameters: string[]) =>
    aws(
      'deploy',
      '--stack-name',
      stack,
      '--template-file',
      template,
      '--capabilities',
      'CAPABILITY_IAM',
      '--parameter-overrides',
      ...parameters,
    );

  async function outputsOf(StackName: string) {
    const { Stacks = [] } = await new CloudFormation(config()).describeStacks({ StackName });
    return Object.fromEntries(Stacks[0].Outputs?.map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]) ?? []);
  }

  beforeAll(async () => {
    model = await startFakeModel();
    await new SecretsManager(config()).createSecret({ Name: 'model-key', SecretString: '{"key":"sk-stored"}' });
    await new S3(config()).createBucket({ Bucket: 'artifacts' });
    await cli(['provider', '--out', out]);
    await succeed(
      ...aws(
        'package',
        '--template-file',
        join(out, 'template.json'),
        '--s3-bucket',
        'artifacts',
        '--output-template-file',
        packaged,
      ),
    );
    await succeed(
      ...deploy(
        'Provider',
        packaged,
        `BaseUrl=${model.baseUrl}`,
        'ApiKeySecret=model-key',
        'ApiKeyField=key',
        'Models=gpt-4o-mini, small',
        'MaxTokens=200',
      ),
    );
  });
  beforeEach(() => model.reset());
  afterAll(() => model.close());

  test('cfn-lint finds nothing in its template, or in those that use it', async () => {
    const templates = [join(out, 'template.json'), join(TEMPLATES, 'plain.yaml'), join(TEMPLATES, 'sam.yaml')];
    // W3002 says that a template needs packaging.
    const options = ['--format', 'json', '--ignore-checks', 'W3002', '--'];
    const { stdout } = await execute(`${PYTHON_HOME}/bin/cfn-lint`, [...options, ...templates]);
    expect(JSON.parse(stdout).map(({ Message }) => Message)).toEqual([]);
  });

  // ministack does not enforce policies.
  test.each([
    ['a name', ['ApiKeySecret=model-key'], 'secretsmanager:us-east-1:000000000000:secret:model-key-??????"'],
    ['an ARN', [`ApiKeySecret=${SECRET_ELSEWHERE}`], `"${SECRET_ELSEWHERE}"`],
    ['Bedrock', ['Api=converse'], 'bedrock:InvokeModel'],
  ])('its role is granted what the parameters name: %s', async (label, parameters, granted) => {
    const StackName = label.replace(' ', '-');
    await succeed(...deploy(StackName, packaged, `ExportName=${StackName}`, ...parameters));
    const found = await new CloudFormation(config()).describeStackResource({ StackName, LogicalResourceId: 'Role' });
    const role = found.StackResourceDetail?.PhysicalResourceId as string;
    const policy = await succeed(...awsCli('iam', 'get-role-policy', '--role-name', role, '--policy-name', 'Provider'));
    expect(policy).toContain(granted);
    expect(policy.match(/secretsmanager:Get|bedrock:Invoke|kms:/g)).toHaveLength(1);
  });

  // These run in order, on one stack.
  describe.each(['plain', 'sam'])('%s.yaml', (stack) => {
    const template = join(TEMPLATES, `${stack}.yaml`);
    let address: string;

    /** Returns the stack's final status. `aws cloudformation deploy` would look only every 30 seconds. */
    async function change(operation: 'createStack' | 'updateStack', ParameterValue: string) {
      const cloudFormation = new CloudFormation(config());
      await cloudFormation[operation]({
        StackName: stack,
        TemplateBody: readFileSync(template, 'utf8'),
        Parameters: [{ ParameterKey: 'Change', ParameterValue }],
        Capabilities: ['CAPABILITY_IAM', 'CAPABILITY_AUTO_EXPAND'],
      });
      for (;;) {
        await sleep(200);
        const status = (await cloudFormation.describeStacks({ StackName: stack })).Stacks?.[0].StackStatus;
        if (!status?.endsWith('_IN_PROGRESS')) return status;
      }
    }

    test("a create asks once, with the owner's key and cap, and gives the attributes", async () => {
      model.reply(says(FIX));
      expect(await change('createStack', 'a faster checkout')).toBe('CREATE_COMPLETE');
      const outputs = await outputsOf(stack);

      expect(outputs).toEqual({ Content: FIX, Kind: 'fix', Details: expect.stringMatching(/^stop 17 s3:/) });
      expect(model.requests).toMatchObject([
        {
          headers: { authorization: 'Bearer sk-stored' },
          body: {
            temperature: 0,
            max_tokens: 200,
            messages: [{ content: 'Write a release note for a faster checkout' }],
          },
        },
      ]);
      address = outputs.Details.split(' ')[2];
    });

    test('an edit is asked, and the outputs follow', async () => {
      model.reply(says(FEATURE));
      expect(await change('updateStack', 'gift cards')).toBe('UPDATE_COMPLETE');
      expect([(await outputsOf(stack)).Kind, model.requests.length]).toEqual(['feature', 1]);
    });

    test('an unchanged deploy makes no call', async () => {
      await succeed(...deploy(stack, template, 'Change=gift cards', '--no-fail-on-empty-changeset'));
      expect([(await outputsOf(stack)).Kind, model.requests.length]).toEqual(['feature', 0]);
    });

    test('a failure fails the deploy with our reason', async () => {
      model.reply(fails(404, { code: 'model_not_found', message: 'No such model' }));
      expect(await change('updateStack', 'a hotfix')).toBe('UPDATE_ROLLBACK_COMPLETE');
      const { StackEvents = [] } = await new CloudFormation(config()).describeStackEvents({ StackName: stack });
      expect(StackEvents.map((event) => event.ResourceStatusReason).join('\n')).toMatch(
        /HTTP 404 from 127.*No such model/,
      );
      expect(model.requests).toHaveLength(1);
    });

    test('a delete succeeds with no call, and the answer outlives the stack', async () => {
      await succeed(...aws('delete-stack', '--stack-name', stack));
      await succeed(...aws('wait', 'stack-delete-complete', '--stack-name', stack));
      const { host, pathname } = new URL(address);
      const kept = await new S3(config()).getObject({ Bucket: host, Key: pathname.slice(1) });
      expect(JSON.parse((await kept.Body?.transformToString()) ?? '').answer.content).toBe(FIX);
      expect(model.requests).toEqual([]);
    });
  });
});

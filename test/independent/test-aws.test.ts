import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { Lambda } from '@aws-sdk/client-lambda';
import { S3 } from '@aws-sdk/client-s3';
import { SFN } from '@aws-sdk/client-sfn';
import { synth } from '../../scripts/test-aws/stack';
import { until } from '../support/batch';
import { scratchFolder } from '../support/scratch';
import { lint } from './support/cfn-lint';
import { MINISTACK } from './support/ministack';
import { useServer } from './support/processes';

describe('test:aws on ministack', () => {
  const server = useServer(MINISTACK);
  const config = () => ({ endpoint: server.url, forcePathStyle: true });

  /** ministack has no CodePipeline, and does not fill in a tick's time. */
  function start(answer, ...args) {
    const script = ['--import', 'tsx', 'scripts/test-aws/main.ts', '--skip', 'schedule', 'pipeline', ...args];
    const env = {
      AWS_ENDPOINT_URL: server.url,
      AWS_ENDPOINT_URL_S3: server.url,
      CDK_HOME: scratchFolder(),
      CI: 'false',
    };
    const child = spawn(process.execPath, script, { env: { ...process.env, ...env } });
    child.stdin.end(answer);
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]).then(
      ([stdout, stderr, [status]]) => ({
        status,
        stdout,
        stderr,
        report: stdout.match(/^(passed|FAILED|skipped) .*/gm),
      }),
    );
    return { child, ended };
  }

  async function whatExists() {
    const { Stacks = [] } = await new CloudFormation(config()).describeStacks();
    return [
      Stacks.filter(({ StackStatus }) => StackStatus !== 'DELETE_COMPLETE').map(({ StackName }) => StackName),
      (await new S3(config()).listBuckets()).Buckets?.map(({ Name }) => Name),
      (await new Lambda(config()).listFunctions()).Functions?.map(({ FunctionName }) => FunctionName),
      (await new SFN(config()).listStateMachines()).stateMachines?.map(({ name }) => name),
      (await new CloudWatchLogs(config()).describeLogGroups()).logGroups?.map(({ logGroupName }) => logGroupName),
    ].flatMap((names) => names ?? []);
  }

  test.each(['', 'y\n'])('names the account, and creates nothing on the answer %j', async (answer) => {
    const { status, stdout, stderr } = await start(answer).ended;
    expect(stdout).toContain('account 000000000000, Region us-east-1');
    expect([status, stderr, await whatExists()]).toEqual([1, 'Nothing was created.\n', []]);
  });

  test('passes each check, and leaves nothing behind', async () => {
    const { status, report, stderr } = await start('yes\n').ended;
    if (status !== 0) throw new Error(`${stderr}\n${report?.join('\n')}`);
    expect(report?.filter((line) => !line.startsWith('passed'))).toEqual([
      expect.stringMatching(/^skipped.*schedule/),
      expect.stringMatching(/^skipped.*pipeline/),
    ]);
    expect(await whatExists()).toEqual([]);
  });

  test('leaves nothing behind when it is interrupted', async () => {
    const { child, ended } = start('yes\n');
    await until(async () => (await new S3(config()).listBuckets()).Buckets?.length);
    child.kill('SIGINT');
    const { status, report } = await ended;
    expect([status, report?.[0], report?.at(-1)]).toEqual([
      1,
      expect.stringMatching(/^FAILED +The stack deploys/),
      'passed   Everything is removed',
    ]);
    expect(await whatExists()).toEqual([]);
  });
});

test("cfn-lint finds nothing in test:aws's whole stack", async () => {
  const assembly = scratchFolder();
  const settings = { name: 'test', account: '123456789012', region: 'eu-west-1', model: 'eu.amazon.nova-micro-v1:0' };
  synth({ ...settings, skip: [] }, assembly);
  expect(await lint(assembly)).toEqual([]);
});

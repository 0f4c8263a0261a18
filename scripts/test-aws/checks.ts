import { equal, ok } from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CloudFormation, paginateDescribeStackEvents } from '@aws-sdk/client-cloudformation';
import { CodePipeline } from '@aws-sdk/client-codepipeline';
import { SQS } from '@aws-sdk/client-sqs';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import { zipped } from '../../core/datasets/archive';
import type { JobSummary } from '../../core/storage/records/job';
import { cdkDeploy, type Outputs } from './deployment';
import { KEYS, type Settings } from './stack';

interface Deployed {
  readonly settings: Settings;
  readonly outputs: Outputs;
  readonly signal: AbortSignal;
}

interface Check {
  readonly title: string;
  readonly part?: Settings['skip'][number];
  run(deployed: Deployed): Promise<void>;
}

const TICKETS = ['My parcel is late', 'The lid is broken', 'I was charged twice'];
const WAIT_MINUTES = 6;
const POLL_MS = 3000;

export const CHECKS: Check[] = [
  {
    title: 'ChatCompletion answers at deploy time, and passes its gate',
    run: async ({ outputs }) => ok(outputs.GreetingAnswer, 'The stack has no answer among its outputs'),
  },
  {
    title: 'ChatCompletionProvider answers a plain CloudFormation resource',
    run: async ({ outputs }) => ok(outputs.NoteAnswer, 'The stack has no answer among its outputs'),
  },
  { title: 'JobGroup runs a job after the deploy', run: (deployed) => firstRunSucceeds(deployed, 'Welcome') },
  {
    title: 'CompletionJob runs on an upload, and has a result for each row',
    async run(deployed) {
      await dataBucket(deployed).write(KEYS.rows, ['text', ...TICKETS].join('\n'));
      await firstRunSucceeds(deployed, 'Triage');
      const lines = (await cli(deployed, 'results', 'Triage')).trim().split('\n');
      equal(lines.filter((line) => JSON.parse(line).content).length, TICKETS.length);
    },
  },
  {
    title: "CompletionJob runs on another's results, and delivers to a queue",
    async run(deployed) {
      await firstRunSucceeds(deployed, 'Reply');
      const client = new SQS({ ...CLIENT_CONFIG, useQueueUrlAsEndpoint: false });
      const { Messages = [] } = await client.receiveMessage({ QueueUrl: deployed.outputs.Queue, WaitTimeSeconds: 20 });
      ok(JSON.parse(Messages[0]?.Body ?? '{}').row?.content, 'The queue has no message with an answer');
    },
  },
  {
    title: 'CompletionJob reuses its answers in a second run',
    async run(deployed) {
      const summary: JobSummary = JSON.parse(await cli(deployed, 'start', 'Triage', '--follow', '--json'));
      equal(summary.reused, TICKETS.length, summary.detail ?? summary.cause);
    },
  },
  {
    title: 'CompletionJob runs on a schedule',
    part: 'schedule',
    run: (deployed) => firstRunSucceeds(deployed, 'Tick'),
  },
  { title: 'CompletionAction passes in a pipeline', part: 'pipeline', run: pipelineSucceeds },
  {
    title: "A rename that would lose a job's answers stops the deploy",
    async run({ settings, signal }) {
      ok(!(await cdkDeploy(settings, signal, 'Renamed')), 'The deploy went through');
      const client = new CloudFormation(CLIENT_CONFIG);
      const reasons: (string | undefined)[] = [];
      for await (const { StackEvents = [] } of paginateDescribeStackEvents({ client }, { StackName: settings.name }))
        reasons.push(...StackEvents.map((event) => event.ResourceStatusReason));
      ok(
        reasons.join().includes('Bucket.fromBucketName'),
        'The deploy failed for another reason; see its output above',
      );
    },
  },
];

function dataBucket({ outputs }: Deployed): S3Store {
  return new S3Store(s3Client(), outputs.Bucket as string);
}

async function cli(
  { settings: { name: stack }, signal }: Deployed,
  command: string,
  ...args: string[]
): Promise<string> {
  const options = { signal, timeout: WAIT_MINUTES * 60_000 };
  const running = promisify(execFile)(process.execPath, ['dist/cli/cli.mjs', command, stack, ...args], options);
  // After a failed run it exits with 1, and what it printed says why.
  return (await running.catch((error) => (error.stdout ? error : Promise.reject(error)))).stdout;
}

async function waitFor<Found>({ signal }: Deployed, look: () => Promise<Found | undefined>): Promise<Found> {
  for (const deadline = Date.now() + WAIT_MINUTES * 60_000; Date.now() < deadline; ) {
    const found = await look();
    if (found) return found;
    await sleep(POLL_MS, undefined, { signal });
  }
  throw new Error(`No run ended within ${WAIT_MINUTES} minutes`);
}

async function firstRunSucceeds(deployed: Deployed, job: string): Promise<void> {
  const { status, detail, cause } = await waitFor(deployed, async () => {
    const { runs }: { runs: JobSummary[] } = JSON.parse(await cli(deployed, 'status', job, '--json'));
    return runs.findLast((run) => run.finishedAt);
  });
  equal(status, 'succeeded', detail ?? cause);
}

async function pipelineSucceeds(deployed: Deployed): Promise<void> {
  const change = { name: KEYS.change, open: async () => Readable.from([Buffer.from('Fix a typo')]) };
  await dataBucket(deployed).upload(KEYS.source, zipped([change]));
  const client = new CodePipeline(CLIENT_CONFIG);
  const pipelineName = deployed.outputs.Pipeline;
  const { pipelineExecutionId } = await client.startPipelineExecution({ name: pipelineName });
  const { actionName, status, output } = await waitFor(deployed, async () => {
    const filter = { pipelineExecutionId };
    // A new execution is not known at once.
    const listed = await client.listActionExecutions({ pipelineName, filter }).catch((error) => {
      if (error.name !== 'PipelineExecutionNotFoundException') throw error;
    });
    return listed?.actionExecutionDetails?.find(
      (action) => action.status === 'Failed' || (action.actionName === 'Review' && action.status !== 'InProgress'),
    );
  });
  equal(status, 'Succeeded', `${actionName}: ${output?.executionResult?.externalExecutionSummary}`);
}

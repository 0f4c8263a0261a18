import '../../test/support/environment';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { S3 } from '@aws-sdk/client-s3';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store } from '../../core/aws/s3-store';
import { Budget, CompletionJob, Dataset, ModelEndpoint } from '../../lib';
import { MINISTACK } from '../../test/independent/support/ministack';
import { startServer } from '../../test/independent/support/server';
import { Cloud } from '../../test/support/cloud/cloud';
import { type DEFAULTS, startEndpoint } from '../metered-endpoint.mjs';
import { OUTPUT_CAP, promptFor } from '../race.mjs';
import { countRequestsTo } from './counted-s3';
import { GaugedLambda } from './gauged-lambda';

const BUCKET = 'bench';
const DATASET = 'tickets.csv';
const ROWS_PER_WRITE = 1000;

export interface Setting {
  /** The metered endpoint's profile, with the number of `rows`. */
  readonly profile: { readonly rows: number } & Partial<typeof DEFAULTS>;
  readonly lanes?: number;
  /** Sent before each row, to make the prompt longer than the reply. */
  readonly instructions?: string;
  /** The function's timeout. A short one forces hand-overs. */
  readonly turnSeconds?: number;
}

/**
 * Deploys a job for the length of `use`. Its bundled handler talks to ministack's S3 and the metered endpoint,
 * and the tests' own interpreter runs its synthesized state machine.
 */
export async function withJob<Result>(setting: Setting, use: (run: () => Promise<Run>) => Promise<Result>) {
  const { profile, turnSeconds = 900 } = setting;
  const folder = mkdtempSync(join(tmpdir(), 'bench-job-'));
  const emulator = await startServer(MINISTACK, folder);
  const counted = await countRequestsTo(emulator.url);
  const endpoint = await startEndpoint({ ...profile, lifeSeconds: 7200 });
  const cloud = await Cloud.start();
  const lambda = new GaugedLambda({ AWS_ENDPOINT_URL: cloud.aws.url, AWS_ENDPOINT_URL_S3: counted.url }, turnSeconds);
  Object.assign(cloud, { lambda });
  try {
    const s3 = new S3({ endpoint: emulator.url });
    await s3.createBucket({ Bucket: BUCKET });
    await new S3Store(s3, BUCKET).upload(DATASET, tickets(profile.rows));
    const { outputs, reason } = await cloud.deploy(stackOf(setting, endpoint.baseUrl, folder));
    if (reason) throw new Error(reason);

    return await use(async () => {
      lambda.invocations.length = 0;
      Object.assign(counted.counts, { get: 0, put: 0, list: 0, delete: 0 });
      const started = performance.now();
      const { output, cause } = await cloud.states.start(outputs.TriageStateMachine).ended;
      const seconds = (performance.now() - started) / 1000;
      if (cause) throw new Error(cause);
      return {
        seconds,
        missing: profile.rows - (await countRightRows(s3, output.results, endpoint.stamp)),
        calls: { ...endpoint.stats },
        s3: { ...counted.counts },
        invocations: [...lambda.invocations],
      };
    });
  } finally {
    for (const server of [cloud, endpoint, counted]) server.close();
    await emulator.stop();
    rmSync(folder, { recursive: true });
  }
}

export interface Run {
  /** From the start of the execution to its end. */
  readonly seconds: number;
  readonly missing: number;
  /** The endpoint's counts since the deploy. */
  readonly calls: Record<string, number>;
  readonly s3: Awaited<ReturnType<typeof countRequestsTo>>['counts'];
  readonly invocations: GaugedLambda['invocations'];
}

function stackOf({ lanes, instructions, turnSeconds }: Setting, baseUrl: string, folder: string) {
  const stack = new Stack(new App({ outdir: join(folder, 'cdk.out') }), 'Bench');
  const bucket = Bucket.fromBucketName(stack, 'Bucket', BUCKET);
  const system = instructions ? [{ role: 'system', content: instructions }] : [];
  new CompletionJob(stack, 'Triage', {
    endpoint: ModelEndpoint.openAiCompatible({ baseUrl }),
    properties: {
      Model: 'gpt-4o-mini',
      // The endpoint repeats each row, and a reply longer than its cap would end a run that has a budget.
      MaxTokens: 10 * OUTPUT_CAP,
      Messages: [...system, { role: 'user', content: '{{ text }}' }],
    },
    dataset: Dataset.fromBucket(bucket, DATASET),
    price: { inputPerMillion: 0.15, outputPerMillion: 0.6 },
    budget: Budget.usd(10_000),
    // A turn stops sending one call's timeout before its end.
    timeout: turnSeconds ? Duration.seconds(10) : undefined,
    bucket,
    lanes,
  });
  return stack;
}

async function* tickets(rows: number) {
  yield 'text\n';
  for (let first = 0; first < rows; first += ROWS_PER_WRITE) {
    const length = Math.min(ROWS_PER_WRITE, rows - first);
    yield Array.from({ length }, (_, offset) => `"${promptFor(first + offset)}"\n`).join('');
  }
}

/** The results that stand in their row's place and hold that row's answer. */
async function countRightRows(s3: S3, address: string, stamp: string) {
  const { bucket, key } = splitAddress(address);
  let [row, right] = [0, 0];
  for (const part of await new S3Store(s3, bucket).list(key)) {
    const { Body } = await s3.getObject({ Bucket: bucket, Key: part.key });
    for await (const line of createInterface({ input: Body as Readable })) {
      if (JSON.parse(line).content === `${stamp} ${promptFor(row++)}`) right++;
    }
  }
  return right;
}

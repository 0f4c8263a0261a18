import { hash } from 'node:crypto';
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { findObject } from '../../core/aws/s3-dataset';
import type { JobSpec } from '../../core/contracts/job';
import { intervalMs } from '../../core/contracts/schedule';
import { parseStartInput, type StartInput } from '../../core/contracts/start-input';
import type { Execution } from '../../core/contracts/steps';
import { isClutter } from '../../core/datasets/formats';
import { isObject } from '../../core/json';
import type { DeployedJob } from '../../core/storage/job-files';
import { readRecord, writeRecord } from '../../core/storage/store';
import { BUCKET, ROOT, s3, store } from './job';

const LAST_TICK = 'triggers/last-tick.json';
const LAST_DEPLOY = 'triggers/last-deploy.json';

interface UploadEvent {
  readonly detail: {
    readonly bucket: { name: string };
    readonly object: { key: string; etag?: string; sequencer?: string; 'version-id'?: string };
  };
}

/** Whether an execution should run, and with what. `later` means that it cannot be told yet. */
export type Admission = { readonly input: StartInput } | { readonly skip: string } | 'later';

/** Reads an execution's input, which a trigger, a pipeline or a person wrote. It gives the same answer when asked again. */
export async function admit(deployed: DeployedJob, execution: Execution, raw: unknown): Promise<Admission> {
  const input =
    isObject(raw) && raw.source === 'aws.s3'
      ? await uploadInput(deployed.spec, raw as unknown as UploadEvent)
      : parseStartInput(raw);
  if (!input) return { skip: 'The object is not part of the dataset' };
  if (input.trigger === 'deploy') return admitDeploy(deployed, execution, input);
  if (input.trigger === 'schedule') {
    const tick = Date.parse(input.scheduledTime ?? execution.startTime);
    const interval = deployed.spec.schedule && intervalMs(deployed.spec.schedule);
    const sinceCreation = tick - deployed.scheduledSince;
    // Scheduler fires a new rate schedule at once. A start date would prevent that, but goes stale and then fails updates.
    if (interval && sinceCreation > -60_000 && sinceCreation < interval / 2)
      return { skip: 'A rate schedule first runs after one interval' };
    if (tick > (await lastTick())) await writeRecord(store, LAST_TICK, { version: 1, tick });
    input.idempotencyKey = `tick ${tick}`;
  }
  if (input.occasion) input.scheduledTime ??= await timeOfOccasion(input.occasion, execution);
  return (await isFirstDelivery(input, execution)) ? { input } : { skip: 'Another execution has this same trigger' };
}

/** In epoch milliseconds; 0 before the first. */
export async function lastTick(): Promise<number> {
  return (await readRecord<{ version: 1; tick: number }>(store, LAST_TICK, 1))?.tick ?? 0;
}

export function claimKey(idempotencyKey: string): string {
  return `triggers/claims/${hash('sha256', idempotencyKey)}`;
}

export function occasionKey(occasion: string): string {
  return `triggers/occasions/${hash('sha256', occasion)}`;
}

async function timeOfOccasion(occasion: string, { startTime }: Execution): Promise<string | undefined> {
  await store.create(occasionKey(occasion), startTime);
  return (await store.read(occasionKey(occasion)))?.toString();
}

async function isFirstDelivery({ idempotencyKey }: StartInput, execution: Execution): Promise<boolean> {
  return idempotencyKey === undefined || store.create(claimKey(idempotencyKey), execution.arn);
}

async function uploadInput(
  { dataset }: JobSpec,
  { detail: { bucket, object } }: UploadEvent,
): Promise<StartInput | undefined> {
  // S3 documents URL-encoded keys for its notifications, and says nothing for these events, so take either.
  const decoded = new URLSearchParams(`key=${object.key.replaceAll('&', '%26')}`).get('key') as string;
  const key = decoded === object.key || (await findObject(s3, bucket.name, object.key)) ? object.key : decoded;
  const isOwn = bucket.name === BUCKET && key.startsWith(ROOT);
  if (!dataset || isOwn || isClutter(key.slice(dataset.prefix.lastIndexOf('/') + 1))) return undefined;
  return {
    trigger: 'upload',
    key,
    version: object['version-id'],
    idempotencyKey: `upload ${key} ${object.sequencer ?? object.etag}`,
  };
}

/** Waits for the deploy's end. After a rollback the job is as it was, so nothing runs. */
async function admitDeploy({ spec, stack }: DeployedJob, execution: Execution, input: StartInput): Promise<Admission> {
  const last = await readRecord<{ version: 1; asked: string; execution: string }>(store, LAST_DEPLOY, 1);
  if (last?.execution === execution.arn) return { input };
  const { Stacks = [] } = await new CloudFormationClient().send(new DescribeStacksCommand({ StackName: stack }));
  const status = Stacks[0]?.StackStatus ?? '';
  if (/^(CREATE|UPDATE)_IN_PROGRESS$/.test(status)) return 'later';
  if (!/^(CREATE|UPDATE)_COMPLETE/.test(status)) return { skip: 'The deploy failed' };

  const { endpoint, properties, dataset, inputs, run } = spec;
  const asked = hash(
    'sha256',
    JSON.stringify([endpoint, properties, dataset, inputs, run.revision, run.variables, run.gate]),
  );
  if (asked === last?.asked) return { skip: 'The deploy did not change what the job asks' };
  await writeRecord(store, LAST_DEPLOY, { version: 1, asked, execution: execution.arn });
  return { input };
}

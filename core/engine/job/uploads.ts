// Uploads wait in the store, and each run that ends starts the next. Executions that waited would each poll for as
// long as all the runs before them take, at a cost that grows with the square of their number.

import type { JobSpec } from '../../contracts/job';
import { isClutter } from '../../datasets/formats';
import { isObject } from '../../json';
import { JobFiles } from '../../storage/job-files';
import { JOB_KEYS } from '../../storage/layout';
import { readRecord, type Store, writeRecord } from '../../storage/store';
import type { JobPorts } from './ports';

interface S3Event {
  readonly source: 'aws.s3';
  readonly time?: string;
  readonly detail: {
    readonly bucket: { name: string };
    readonly object: { key: string; etag?: string; sequencer?: string; 'version-id'?: string };
  };
}

/** An entry of the queue, and the input of the execution that is started for it. */
export interface Upload {
  readonly version: 1;
  readonly source: 'upload-queue';
  readonly key: string;
  readonly versionId?: string;
  readonly etag?: string;
  readonly time: string;
  readonly idempotencyKey: string;
}

export function isUpload(raw: unknown): raw is S3Event | Upload {
  return isObject(raw) && (raw.source === 'aws.s3' || raw.source === 'upload-queue');
}

/** Undefined for an object that is no part of the dataset. */
export async function uploadOf(
  { dataset }: JobSpec,
  event: S3Event | Upload,
  startTime: string,
  ports: JobPorts,
): Promise<Upload | undefined> {
  if (event.source === 'upload-queue') return event;
  const { bucket, object } = event.detail;
  const key = await ports.uploadedKey(bucket.name, object.key);
  if (!dataset || key === undefined || isClutter(key.slice(dataset.prefix.lastIndexOf('/') + 1))) return undefined;
  const { etag, sequencer = etag, 'version-id': versionId } = object;
  const time = new Date(event.time ?? startTime).toISOString();
  return { version: 1, source: 'upload-queue', key, versionId, etag, time, idempotencyKey: `put ${key} ${sequencer}` };
}

/** Returns whether the upload is first in the queue. */
export async function enqueue(store: Store, upload: Upload): Promise<boolean> {
  await writeRecord(store, keyOf(upload), upload);
  const [first] = await store.list(JOB_KEYS.uploadQueue, 1);
  return first?.key === keyOf(upload);
}

export function dequeue(store: Store, upload: Upload): Promise<void> {
  return store.remove(keyOf(upload));
}

/** Starts an execution for the first upload in the queue. Should another be at work on it, the new one ends at once. */
export async function startNextUpload(ports: Pick<JobPorts, 'store' | 'startExecution'>): Promise<void> {
  const { store, startExecution } = ports;
  const [first] = await store.list(JOB_KEYS.uploadQueue, 1);
  if (!first) return;
  const [upload, { spec, stateMachine }] = await Promise.all([
    readRecord<Upload>(store, first.key, 1),
    new JobFiles(store).readDeployed(),
  ]);
  if (upload && spec.runOnUpload) await startExecution(stateMachine, upload);
}

/** Whether the key holds other content by now, which has an event of its own. */
export async function isSuperseded(
  { dataset }: JobSpec,
  { key, versionId, etag }: Upload,
  ports: JobPorts,
): Promise<boolean> {
  if (!dataset || !etag || versionId) return false;
  // An object that cannot be read is for its run to report, and must not hold up the queue.
  const listing = await ports.listDataset(dataset, key).catch(() => undefined);
  const present = listing?.objects.find((object) => object.key === key);
  // S3 puts an ETag in quotes, except in its events.
  return present !== undefined && !present.etag.includes(etag);
}

function keyOf({ time, idempotencyKey }: Upload): string {
  return JOB_KEYS.queuedUpload(time, idempotencyKey);
}

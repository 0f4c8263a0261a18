import { randomUUID } from 'node:crypto';
import type { S3Client } from '@aws-sdk/client-s3';
import type { SFNClient } from '@aws-sdk/client-sfn';
import { deliver } from '../../core/aws/deliveries';
import { announce } from '../../core/aws/events';
import { isRunning, startOnce } from '../../core/aws/executions';
import { withInputs } from '../../core/aws/job-inputs';
import { keyOfUpload, listDataset, openListing } from '../../core/aws/s3-dataset';
import { S3Store } from '../../core/aws/s3-store';
import { readSecret } from '../../core/aws/secrets';
import { describeStack } from '../../core/aws/stacks';
import { datasetOptionsOf } from '../../core/datasets/options';
import type { JobPorts } from '../../core/engine/job/ports';
import { emitMetrics, log } from '../log';

/** Lambda allows 1,024 file descriptors, and S3's connections and the runtime need some. */
const MAX_IN_FLIGHT = 850;
const MEMORY_FOR_MAX_IN_FLIGHT = 2048;

/** Where a job keeps its files, and the names that its metrics go under. */
interface JobPlace {
  readonly name: string;
  readonly bucket: string;
  readonly root: string;
  readonly group?: string;
}

export function jobPorts(
  { name, bucket, root, group }: JobPlace,
  { s3, sfn }: { s3: S3Client; sfn: SFNClient },
  remainingMs: number,
): JobPorts {
  const end = Date.now() + remainingMs;
  const memory = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE ?? MEMORY_FOR_MAX_IN_FLIGHT);
  return {
    name,
    store: new S3Store(s3, bucket, root),
    readSecret,
    maxInFlight: Math.floor(MAX_IN_FLIGHT * Math.min(1, memory / MEMORY_FOR_MAX_IN_FLIGHT)),
    timeLimit: { deadline: end - Math.min(20_000, remainingMs / 6), pauseAt: end - Math.min(120_000, remainingMs / 2) },
    isRunning: (execution) => isRunning(sfn, execution),
    startExecution: (stateMachine, input) =>
      startOnce(sfn, stateMachine, `upload-${randomUUID()}`, { ...input, job: group && name }),
    stackStatus: async (stack) => (await describeStack(stack))?.StackStatus ?? '',
    async uploadedKey(uploadBucket, keyInEvent) {
      const key = await keyOfUpload(s3, uploadBucket, keyInEvent);
      return uploadBucket === bucket && key.startsWith(root) ? undefined : key;
    },
    withInputs: (inputs, variables) => withInputs(s3, inputs, variables),
    listDataset: (dataset, key, versionId) =>
      listDataset(s3, dataset, key, { ownPrefix: dataset.bucket === bucket ? root : undefined, versionId }),
    listInbox: (dataset, key) =>
      listDataset(s3, { bucket, key: root + key, prefix: root + key, ...datasetOptionsOf(dataset) }, root + key),
    openListing: (listing) => openListing(s3, listing),
    deliver,
    announce,
    log: (fields) => log({ job: name, ...fields }),
    emitMetrics: (values) => emitMetrics({ Job: name, ...(group && { Group: group }) }, values),
  };
}

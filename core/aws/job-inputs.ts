import { buffer } from 'node:stream/consumers';
import type { S3Client } from '@aws-sdk/client-s3';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { InputSpec } from '../contracts/job';
import { fillText } from '../contracts/variables';
import type { Dataset } from '../datasets/dataset';
import { LIMITS, sizeInWords } from '../datasets/limits';
import { readDataset } from '../datasets/read';
import { utf8Chunks } from '../datasets/text';
import { messageOf, UserError } from '../errors';
import type { JsonObject } from '../json';
import { JobFiles, timeOfResults } from '../storage/job-files';
import { CLIENT_CONFIG } from './client-config';
import { type Listing, listDataset, openListing, splitAddress } from './s3-dataset';
import { S3Store } from './s3-store';

/** Adds the job's inputs to a run's variables. A variable that the run was given wins. */
export async function withInputs(
  s3: S3Client,
  inputs: Record<string, InputSpec>,
  variables: JsonObject,
): Promise<JsonObject> {
  const all = { ...variables };
  for (const [name, input] of Object.entries(inputs)) {
    if (Object.hasOwn(variables, name)) continue;
    all[name] = await readInput(s3, input, variables).catch((error) => {
      throw error instanceof UserError ? new UserError(`The input ${name}: ${error.message}`) : error;
    });
  }
  return all;
}

function readInput(s3: S3Client, input: InputSpec, variables: JsonObject): Promise<unknown> {
  switch (input.kind) {
    case 'object':
      return readObject(s3, input.bucket, fillText(input.key, 'key', variables));
    case 'parameter':
      return readParameter(input.name);
    case 'results':
      return readLatestResults(s3, input);
  }
}

async function readObject(s3: S3Client, bucket: string, key: string): Promise<string> {
  const listing = await listDataset(s3, { bucket, key, prefix: '' }, key);
  const [file] = listing.folder ? [] : openSmall(s3, listing).files;
  if (!file)
    throw new UserError(`s3://${bucket}/${key} does not exist; check its key, and that its export has finished`);
  return (await buffer(utf8Chunks(file))).toString();
}

async function readParameter(name: string): Promise<string> {
  const { Parameter } = await new SSMClient(CLIENT_CONFIG)
    .send(new GetParameterCommand({ Name: name, WithDecryption: true }))
    .catch((error) => {
      if (error.$fault !== 'client' || error.name === 'ThrottlingException') throw error;
      throw new UserError(`The parameter ${name} cannot be read (${error.name}: ${messageOf(error)}); check its name`);
    });
  return Parameter?.Value ?? '';
}

async function readLatestResults(
  s3: S3Client,
  { bucket, root, maxAgeSeconds }: InputSpec & { kind: 'results' },
): Promise<JsonObject> {
  const latest = await new JobFiles(new S3Store(s3, bucket, root)).findLatest();
  if (!latest) throw new UserError('The other job has no complete run yet; start it first');
  const { run, scheduledTime } = latest;
  if (maxAgeSeconds !== undefined && Date.now() - timeOfResults(latest) > maxAgeSeconds * 1000) {
    throw new UserError(
      `The other job's last complete run is of ${scheduledTime}, which is older than maxAge; run it first`,
    );
  }
  const { key } = splitAddress(latest.results);
  const dataset = openSmall(s3, await listDataset(s3, { bucket, key, prefix: '' }, key));
  if (dataset.files.length === 0) throw new UserError(`${latest.results} is gone; run the other job again`);
  const rows: unknown[] = [];
  const isCompressed = /\.(gz|parquet)$/.test(dataset.files[0]?.name ?? '');
  let bytes = 0;
  for await (const batch of readDataset(dataset.files, dataset)) {
    const values = batch.flatMap((row) => ('values' in row ? row.values : []));
    if (isCompressed) bytes += Buffer.byteLength(JSON.stringify(values));
    checkSize(bytes);
    for (const row of values) rows.push(row);
  }
  return { run, scheduled_time: scheduledTime, rows };
}

function openSmall(s3: S3Client, listing: Listing): Dataset {
  checkSize(listing.objects.reduce((sum, { size }) => sum + size, 0));
  return openListing(s3, listing);
}

function checkSize(bytes: number): void {
  if (bytes <= LIMITS.rowBytes) return;
  throw new UserError(`It is over ${sizeInWords(LIMITS.rowBytes)}, which no prompt holds; make it a dataset instead`);
}

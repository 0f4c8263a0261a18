import { buffer } from 'node:stream/consumers';
import type { S3Client } from '@aws-sdk/client-s3';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { InputSpec } from '../contracts/job';
import { fillText } from '../contracts/variables';
import { utf8Chunks } from '../datasets/text';
import { checkVariableSize, resultsVariable } from '../datasets/variable';
import { messageOf, UserError } from '../errors';
import type { JsonObject } from '../json';
import { timeOfResults } from '../storage/job-files';
import { CLIENT_CONFIG } from './client-config';
import { listDataset, openListing, readLatest } from './s3-dataset';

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
  const [file] = listing.folder ? [] : openListing(s3, listing).files;
  if (!file)
    throw new UserError(`s3://${bucket}/${key} does not exist; check its key, and that its export has finished`);
  checkVariableSize(file.size);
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
): Promise<object> {
  const latest = await readLatest(s3, bucket, root);
  const { run, scheduledTime, results } = latest;
  if (maxAgeSeconds !== undefined && Date.now() - timeOfResults(latest) > maxAgeSeconds * 1000) {
    throw new UserError(
      `The other job's last complete run is of ${scheduledTime}, which is older than maxAge; run it first`,
    );
  }
  const dataset = openListing(s3, await listDataset(s3, { bucket, key: '', prefix: '' }, results));
  if (dataset.files.length === 0) throw new UserError(`${results} is gone; run the other job again`);
  return resultsVariable(dataset, run, scheduledTime);
}

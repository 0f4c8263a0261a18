import type { Listing } from '../../aws/s3-dataset';
import type { RunSpec } from '../../contracts/run';
import { fillText, variablesOf } from '../../contracts/variables';
import type { Dataset } from '../../datasets/dataset';
import { UserError } from '../../errors';
import { isObject, type JsonObject, parseJson } from '../../json';
import type { JobRun } from '../../storage/job-files';
import type { RunRequest } from '../../storage/records/job';
import { readRecord, writeRecord } from '../../storage/store';
import type { JobPorts } from './ports';

export async function readVariables({ job, input, scheduledTime }: RunRequest, ports: JobPorts): Promise<JsonObject> {
  const { store } = ports;
  const key = input.inbox?.variables;
  const posted = key === undefined ? {} : parseJson((await store.read(key))?.toString() ?? '');
  if (!isObject(posted))
    throw new UserError(`${store.address(key as string)} is missing or holds no JSON object of variables`);
  return ports.withInputs(job.inputs, variablesOf(job, { ...posted, ...input.variables }, scheduledTime));
}

/** Rows that stand in for the job's own dataset are a test, whose results nobody downstream must get. */
export function isTest({ job, input }: RunRequest): boolean {
  return input.inbox?.dataset !== undefined && !job.dataset?.fromPipeline;
}

/** The listing is stored, so that a run that pauses goes on with the same versions of the same objects. */
export async function openDataset(
  { store, keys }: JobRun,
  request: RunRequest,
  spec: RunSpec,
  ports: JobPorts,
): Promise<Dataset | undefined> {
  const stored = await readRecord<Listing>(store, keys.record('dataset'), 1);
  const listing = stored ?? (await list(request, spec, ports));
  if (listing && !stored) await writeRecord(store, keys.record('dataset'), listing);
  return listing && ports.openListing(listing);
}

async function list(
  { job: { dataset }, input }: RunRequest,
  spec: RunSpec,
  ports: JobPorts,
): Promise<Listing | undefined> {
  if (!dataset) {
    if (input.key || input.inbox?.dataset) throw new UserError('The job has no dataset, so a run cannot be given one');
    return undefined;
  }
  if (input.inbox?.dataset) return ports.listInbox(dataset, input.inbox.dataset);
  const key = input.key ?? fillText(dataset.key, "the dataset's key", spec.variables ?? {});
  const listing = await ports.listDataset(dataset, key, input.version);
  if (listing.objects.length > 0 || spec.allowEmpty) return listing;
  const address = key.startsWith('s3://') ? key : `s3://${dataset.bucket}/${key}`;
  throw new UserError(`Nothing is at ${address}; check that its export has finished, or set allowEmpty`);
}

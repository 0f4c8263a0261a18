import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { GetObjectCommand, HeadObjectCommand, paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { type DatasetSpec, folderOf } from '../contracts/job';
import type { Dataset } from '../datasets/dataset';
import { formatOfName } from '../datasets/formats';
import { checkCount } from '../datasets/limits';
import { type DatasetOptions, datasetOptionsOf } from '../datasets/options';
import { UserError } from '../errors';
import { JobFiles } from '../storage/job-files';
import type { Latest } from '../storage/records/job';
import { type AttachmentBounds, s3Attachments } from './s3-attachments';
import { S3Store, statusOf } from './s3-store';

/** Below a job's results, the folder of one run. */
const ONE_RUN = /^day=[^/]+\/run=[^/]+\/?$/;

/** A dataset's objects at one moment. */
export interface Listing extends DatasetOptions {
  readonly version: 1;
  readonly bucket: string;
  /** Of the single object, where a run was started for that version. */
  readonly versionId?: string;
  readonly folder: boolean;
  /** Absent for an asset, which has nothing beside it. */
  readonly attachments?: AttachmentBounds;
  readonly objects: { readonly key: string; readonly name: string; readonly size: number; readonly etag: string }[];
}

interface ListOptions {
  /** Never part of a dataset. */
  readonly ownPrefix?: string;
  readonly versionId?: string;
}

/** The object at a key or an s3:// address, or else the objects in the folder of that name. */
export async function listDataset(
  s3: S3Client,
  spec: DatasetSpec,
  place: string,
  options: ListOptions = {},
): Promise<Listing> {
  const { resultsOf, prefix } = spec;
  if (resultsOf === undefined) return listKey(s3, spec, keyIn(spec, place), options);
  const key = keyIn(spec, place === spec.key ? (await readLatest(s3, spec.bucket, resultsOf)).results : place);
  if (!key.startsWith(prefix) || !ONE_RUN.test(key.slice(prefix.length)))
    throw new UserError(
      `${place} is not one run of the other job; give the address of its results, as its summary has it`,
    );
  const listing = await listKey(s3, spec, key, options);
  if (listing.objects.length > 0) return listing;
  throw new UserError(`s3://${spec.bucket}/${key} is gone; run the other job again`);
}

export async function readLatest(s3: S3Client, bucket: string, root: string): Promise<Latest> {
  const latest = await new JobFiles(new S3Store(s3, bucket, root)).findLatest();
  if (!latest) throw new UserError('The other job has no complete run yet; start it first');
  return latest;
}

function keyIn({ bucket, fromPipeline }: DatasetSpec, place: string): string {
  if (fromPipeline || !place.startsWith('s3://')) return place;
  const address = splitAddress(place);
  if (address.bucket === bucket) return address.key;
  throw new UserError(`${place} is outside the dataset's bucket ${bucket}; name a key in it`);
}

async function listKey(
  s3: S3Client,
  spec: DatasetSpec,
  key: string,
  { ownPrefix, versionId }: ListOptions,
): Promise<Listing> {
  const { bucket, assetName, prefix, attachmentRoot } = spec;
  const listing = (folder: string): Pick<Listing, 'version' | 'bucket' | 'attachments'> => ({
    version: 1,
    bucket,
    ...datasetOptionsOf(spec),
    attachments: assetName
      ? undefined
      : { folders: [...(attachmentRoot === undefined ? [] : [attachmentRoot]), folder], prefix },
  });
  if (spec.fromPipeline)
    throw new UserError("The job's dataset comes from a pipeline; start it there, or try it with run --dataset FILE");
  if (!key.startsWith(prefix))
    throw new UserError(`${key} is outside the dataset's prefix ${prefix}; name a key under it`);
  const single = key === '' || key.endsWith('/') ? undefined : await findObject(s3, bucket, key, versionId);
  if (single) {
    const name = assetName ?? (key === spec.key ? posix.basename(key) : key.slice(folderOf(prefix).length));
    // One object of a prefix is read as the prefix would be, so an uploaded text file is a document.
    const folder = key !== spec.key && !formatOfName(name);
    // A document's `path` is its name, so that must lead to it.
    const isDocument = (spec.format ?? formatOfName(name) ?? 'documents') === 'documents';
    const beside = isDocument ? key.slice(0, -name.length) : folderOf(key);
    return { ...listing(beside), versionId, folder, objects: [{ key, name, ...single }] };
  }
  const folder = key.replace(/[^/]$/, '$&/');
  const objects: Listing['objects'] = [];
  for await (const page of paginateListObjectsV2({ client: s3 }, { Bucket: bucket, Prefix: folder })) {
    for (const { Key = '', Size: size = 0, ETag: etag = '' } of page.Contents ?? []) {
      if (!(ownPrefix && Key.startsWith(ownPrefix)))
        objects.push({ key: Key, name: Key.slice(folder.length), size, etag });
    }
    checkCount('documents', objects.length - 1);
  }
  return { ...listing(folder), folder: true, objects };
}

/** S3 documents URL-encoded keys for its notifications, and says nothing for EventBridge's events, so take either. */
export async function keyOfUpload(s3: S3Client, bucket: string, keyInEvent: string): Promise<string> {
  const decoded = new URLSearchParams(`key=${keyInEvent.replaceAll('&', '%26')}`).get('key') as string;
  return decoded === keyInEvent || (await findObject(s3, bucket, keyInEvent)) ? keyInEvent : decoded;
}

async function findObject(
  s3: S3Client,
  bucket: string,
  key: string,
  versionId?: string,
): Promise<{ size: number; etag: string } | undefined> {
  try {
    const { ContentLength: size = 0, ETag: etag = '' } = await s3.send(
      new HeadObjectCommand({ Bucket: bucket, Key: key, VersionId: versionId }),
    );
    return { size, etag };
  } catch (error) {
    if (statusOf(error) === 404) return undefined;
    throw explained(error, bucket, key);
  }
}

/** Reads just the versions that were listed. */
export function openListing(s3: S3Client, listing: Listing): Dataset {
  const { bucket, versionId, folder, objects, attachments } = listing;
  const files = objects.map(({ key, name, size, etag }): Dataset['files'][number] => ({
    name,
    size,
    async *stream(range) {
      const Range = range && `bytes=${range.start}-${range.end - 1}`;
      const { Body } = await s3
        .send(new GetObjectCommand({ Bucket: bucket, Key: key, VersionId: versionId, IfMatch: etag, Range }))
        .catch((error) => {
          throw explained(error, bucket, key);
        });
      yield* Body as Readable;
    },
  }));
  const readAttachment = attachments ? s3Attachments(s3, bucket, attachments) : refuseBesideAsset;
  return { ...datasetOptionsOf(listing), files, folder, readAttachment };
}

async function refuseBesideAsset(path: string): Promise<never> {
  throw new UserError(
    `${path} cannot be attached, as an asset is uploaded alone. Put the files in S3 and use Dataset.fromBucket.`,
  );
}

function explained(error: unknown, bucket: string, key: string): unknown {
  const address = `s3://${bucket}/${key}`;
  switch (statusOf(error)) {
    case 404:
    case 412:
      return new UserError(`${address} changed while it was being read, so nothing was sent; start the run again`);
    case 403:
      return new UserError(
        `${address} may not be read; check the bucket's policy, and import the bucket with its KMS key`,
      );
    default:
      return error;
  }
}

export function splitAddress(address: string): { bucket: string; key: string } {
  const [bucket = '', ...path] = address.slice('s3://'.length).split('/');
  return { bucket, key: path.join('/') };
}

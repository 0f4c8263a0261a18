import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { GetObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { type AttachmentReader, noSuchAttachment, outOfBounds } from '../datasets/attached-files';
import { UserError } from '../errors';
import { checkAttachmentSize, MAX_ATTACHMENT_BYTES } from '../request/media';
import { statusOf } from './s3-store';

/** Prefixes in the dataset's bucket. */
export interface AttachmentBounds {
  /** Where a relative path is looked for, in turn. Each is empty or ends in a slash. */
  readonly folders: string[];
  /** An s3:// address may also be under this. */
  readonly prefix: string;
}

export function s3Attachments(s3: S3Client, bucket: string, { folders, prefix }: AttachmentBounds): AttachmentReader {
  const address = `s3://${bucket}/`;
  const keysOf = (path: string): string[] => {
    if (/^(\/|s3:\/\/)/i.test(path) && !path.startsWith(address)) return [];
    const isAddress = path.startsWith(address);
    const keys = isAddress ? [path.slice(address.length)] : folders.map((folder) => posix.join(folder, path));
    const bounds = isAddress ? [...folders, prefix] : folders;
    return keys.filter((key) => !key.split('/').includes('..') && bounds.some((bound) => key.startsWith(bound)));
  };
  return async (path) => {
    const keys = keysOf(path);
    if (keys.length === 0) throw outOfBounds(path);
    for (const Key of keys) {
      const object = await s3.send(new GetObjectCommand({ Bucket: bucket, Key })).catch((error) => {
        if (statusOf(error) === 404 || error.name === 'KeyTooLongError') return undefined;
        if (statusOf(error) !== 403) throw error;
        throw new UserError(`${address}${Key} may not be read. Check the bucket's policy and the object's key.`);
      });
      if (!object) continue;
      const { Body, ContentLength: size = 0 } = object;
      if (size > MAX_ATTACHMENT_BYTES) (Body as Readable).destroy();
      checkAttachmentSize(path, size);
      return Buffer.concat(await (Body as Readable).toArray());
    }
    throw noSuchAttachment(path);
  };
}

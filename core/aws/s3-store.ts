import { Readable } from 'node:stream';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import pRetry from 'p-retry';
import type { Store, StoredObject } from '../storage/store';
import { CLIENT_CONFIG } from './client-config';

const DELETE_BATCH = 1000;
// With S3's 10,000 parts, this allows an object of 160 GB.
const PART_BYTES = 16 * 2 ** 20;

export function s3Client(region?: string): S3Client {
  return new S3Client({ ...CLIENT_CONFIG, region, followRegionRedirects: true });
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

export class S3Store implements Store {
  public constructor(
    private readonly client: S3Client,
    private readonly bucket: string,
    private readonly root = '',
  ) {}

  public async read(key: string): Promise<Buffer | undefined> {
    try {
      return Buffer.concat(await (await this.stream(key)).toArray());
    } catch (error) {
      if ((error as Error).name === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  public async stream(key: string): Promise<Readable> {
    return (await this.client.send(new GetObjectCommand(this.locate(key)))).Body as Readable;
  }

  public async write(key: string, body: string | Buffer): Promise<void> {
    // For an empty body the SDK sends no length, and then warns about a stream.
    const ContentLength = Buffer.byteLength(body);
    await this.client.send(new PutObjectCommand({ ...this.locate(key), Body: body, ContentLength }));
  }

  public async create(key: string, body: string): Promise<boolean> {
    const put = () => this.client.send(new PutObjectCommand({ ...this.locate(key), Body: body, IfNoneMatch: '*' }));
    try {
      // 409 means that a race is not yet decided.
      await pRetry(put, { minTimeout: 100, shouldRetry: ({ error }) => statusOf(error) === 409 });
      return true;
    } catch (error) {
      if (statusOf(error) !== 412) throw error;
      // The object may be our own, where the SDK sent the request again after losing the reply.
      return (await this.read(key))?.toString() === body;
    }
  }

  public async upload(key: string, body: AsyncIterable<string | Buffer>): Promise<void> {
    const params = { ...this.locate(key), Body: Readable.from(body, { objectMode: false }) };
    await new Upload({ client: this.client, params, partSize: PART_BYTES }).done();
  }

  public async list(prefix: string, limit = Number.POSITIVE_INFINITY): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    const query = { Bucket: this.bucket, Prefix: this.root + prefix };
    for await (const page of paginateListObjectsV2({ client: this.client, pageSize: Math.min(limit, 1000) }, query)) {
      for (const { Key = '', Size = 0 } of page.Contents ?? [])
        objects.push({ key: Key.slice(this.root.length), size: Size });
      if (objects.length >= limit) break;
    }
    return objects.slice(0, limit);
  }

  public async folders(prefix: string): Promise<string[]> {
    const names: string[] = [];
    const query = { Bucket: this.bucket, Prefix: this.root + prefix, Delimiter: '/' };
    for await (const page of paginateListObjectsV2({ client: this.client }, query)) {
      for (const { Prefix = '' } of page.CommonPrefixes ?? []) names.push(Prefix.slice(query.Prefix.length, -1));
    }
    return names;
  }

  public async remove(prefix: string): Promise<void> {
    const objects = (await this.list(prefix)).map(({ key }) => ({ Key: this.root + key }));
    for (let start = 0; start < objects.length; start += DELETE_BATCH) {
      const Delete = { Objects: objects.slice(start, start + DELETE_BATCH), Quiet: true };
      const { Errors: [failure] = [] } = await this.client.send(
        new DeleteObjectsCommand({ Bucket: this.bucket, Delete }),
      );
      // S3 reports these under status 200.
      if (failure) throw new Error(`s3://${this.bucket}/${failure.Key} could not be deleted (${failure.Code})`);
    }
  }

  public address(key: string): string {
    return `s3://${this.bucket}/${this.root}${key}`;
  }

  private locate(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.root + key };
  }
}

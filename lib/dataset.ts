import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import type { DatasetSpec } from '../core/contracts/job';
import type { DatasetFormat as FormatName } from '../core/datasets/formats';
import { UserError } from '../core/errors';
import { fixedPrefixOf, grantPrefix } from './private/grants';
import { grantReadAsset } from './private/json-asset';

/** How a dataset's files are read. Any text format may be gzipped. */
export enum DatasetFormat {
  /** Comma-separated values, under a header row. */
  CSV = 'csv',
  /** Tab-separated values, under a header row. */
  TSV = 'tsv',
  /** A JSON object per line. */
  JSON_LINES = 'jsonl',
  /** One JSON array of objects. */
  JSON_ARRAY = 'json',
  /** Apache Parquet. */
  PARQUET = 'parquet',
  /** A row per file, with the columns `name`, `path` and `text`. */
  DOCUMENTS = 'documents',
}

/** Options of a dataset. */
export interface DatasetOptions {
  /**
   * How the files are read.
   * @default - by the files' extensions
   */
  readonly format?: DatasetFormat;

  /**
   * Whether a run succeeds when there are no rows. By default it fails, so that a late export is not mistaken for a successful run.
   * @default false
   */
  readonly allowEmpty?: boolean;
}

/** The rows that a job asks about. */
export class Dataset {
  /**
   * An S3 object, or every object under a prefix that ends in a slash.
   *
   * The key is a template, as in `tickets/{{ scheduled_time | add_days: -1 | date: "%F" }}.csv`. The job
   * may read what starts with the text before its first placeholder.
   */
  public static fromBucket(bucket: s3.IBucket, keyOrPrefix: string, options: DatasetOptions = {}): Dataset {
    return new Dataset({ bucket, key: keyOrPrefix }, options);
  }

  /** A local file, uploaded with the stack. Its header is checked against the prompt at synth. */
  public static fromAsset(path: string, options: DatasetOptions = {}): Dataset {
    return new Dataset({ path: resolve(path) }, options);
  }

  /** A file or folder that a `CompletionAction` or `CompletionStep` hands to each run. Locally, `run --dataset` does. */
  public static fromPipeline(options: DatasetOptions = {}): Dataset {
    return new Dataset({ pipeline: true }, options);
  }

  /** @internal */
  public readonly _source:
    | { readonly bucket: s3.IBucket; readonly key: string }
    | { readonly path: string }
    | { readonly pipeline: true };
  /** @internal */
  public readonly _options: DatasetOptions;

  private constructor(source: Dataset['_source'], options: DatasetOptions) {
    this._source = source;
    this._options = options;
  }

  /** @internal */
  public _bind(scope: Construct, reader: iam.IGrantable): DatasetSpec {
    const format = this._options.format as FormatName | undefined;
    if ('pipeline' in this._source) return { bucket: '', key: '', prefix: '', format, fromPipeline: true };
    if ('bucket' in this._source) {
      const { bucket, key } = this._source;
      const prefix = fixedPrefixOf(key);
      grantPrefix(reader, bucket, prefix, ['s3:GetObject', 's3:GetObjectVersion']);
      return { bucket: bucket.bucketName, key, prefix, format };
    }
    const { path } = this._source;
    if (!existsSync(path) || !statSync(path).isFile()) {
      throw new UserError(
        `the dataset ${path} is not a file; check its path, or put a folder in S3 and use Dataset.fromBucket`,
      );
    }
    const asset = new Asset(scope, 'Dataset', { path });
    grantReadAsset(reader, asset);
    return {
      bucket: asset.s3BucketName,
      key: asset.s3ObjectKey,
      prefix: asset.s3ObjectKey,
      format,
      assetName: basename(path),
    };
  }
}

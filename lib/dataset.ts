import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { type DatasetSpec, folderOf } from '../core/contracts/job';
import { PLACEHOLDER } from '../core/contracts/templates';
import { checkDatasetOptions, datasetOptionsOf } from '../core/datasets/options';
import { UserError } from '../core/errors';
import { JOB_KEYS } from '../core/storage/layout';
import type { IResultsSource } from './job-input';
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
  /** A row per line, in the column `text`. */
  LINES = 'lines',
  /** Apache Parquet. */
  PARQUET = 'parquet',
  /** One sheet of an Excel workbook, under a header row. */
  XLSX = 'xlsx',
  /** A row per file, with the columns `name`, `path` and `text`. */
  DOCUMENTS = 'documents',
}

/** Which of a dataset's rows a job asks about, and whether one by one. */
export interface RowOptions {
  /**
   * A Liquid condition over a row's columns and the run's variables, such as `urgency >= 3 and team != "spam"`.
   * @default - every row
   */
  readonly where?: string;

  /**
   * Makes one row of those that have the same values in these columns. It has those columns, which the results carry,
   * and its members in `rows`, in the order of the input.
   * @default - no groups
   */
  readonly groupBy?: string[];
}

/** Options of a dataset. */
export interface DatasetOptions extends RowOptions {
  /**
   * How the files are read.
   * @default - by the files' extensions
   */
  readonly format?: DatasetFormat;

  /**
   * The encoding of text files, such as `windows-1252` or `shift_jis`. A byte-order mark overrides it.
   * @default 'utf-8'
   */
  readonly encoding?: string;

  /**
   * How CSV or TSV writes a quote inside a quoted value: `quote`, `backslash`, or `none` where nothing is quoted.
   * @default 'quote'
   */
  readonly escape?: string;

  /**
   * A workbook's sheet, by its name or by its number from 1.
   * @default - the first visible sheet
   */
  readonly sheet?: string;

  /**
   * The field of a JSON object that holds the list of rows. Dots lead into nested objects.
   * @default - the file itself is the list
   */
  readonly records?: string;

  /**
   * With `fromBucket`, another prefix in the bucket, such as `photos/`, that rows may attach objects from.
   * @default - only the dataset's own folder
   */
  readonly attachmentRoot?: string;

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
   * may read what starts with the text before its first placeholder. If its prompt uses `attach`, it may also read
   * the folder that the dataset is in.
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

  /**
   * The answered rows of one run of another job: the run that started this one by `runAfter`, or else the latest.
   *
   * A row has `id`, `content`, the fields of the answer's schema, and the columns that the other job carries.
   */
  public static fromResultsOf(job: IResultsSource, options: RowOptions = {}): Dataset {
    return new Dataset({ job }, { where: options.where, groupBy: options.groupBy });
  }

  /** @internal */
  public readonly _source:
    | { readonly job: IResultsSource }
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
  public _bind(scope: Construct, reader: iam.IGrantable, attaches: boolean): DatasetSpec {
    const { where, groupBy } = this._options;
    const options = { ...datasetOptionsOf(this._options), where, groupBy };
    const known = Object.entries(options).filter(([, value]) => !Token.isUnresolved(value));
    checkDatasetOptions(Object.fromEntries(known));
    const { attachmentRoot: root } = this._options;
    if (root !== undefined && !('bucket' in this._source && root.endsWith('/') && !PLACEHOLDER.test(root)))
      throw new UserError(
        "attachmentRoot is a prefix in the dataset's bucket; use Dataset.fromBucket, and write it like photos/",
      );
    if ('job' in this._source) {
      const { job } = this._source;
      job.grantReadResults(reader);
      const key = job.prefix + JOB_KEYS.results;
      return { bucket: job.bucket.bucketName, key, prefix: key, ...options, resultsOf: job.prefix };
    }
    if ('pipeline' in this._source) return { bucket: '', key: '', prefix: '', ...options, fromPipeline: true };
    if ('bucket' in this._source) {
      const { bucket, key } = this._source;
      const prefix = fixedPrefixOf(key);
      grantPrefix(reader, bucket, prefix, ['s3:GetObject', 's3:GetObjectVersion']);
      const attachmentRoot = root && fixedPrefixOf(root);
      // With a slash after the prefix, the dataset's folder is under it and is granted already.
      const beside = folderOf(key).length < prefix.length ? folderOf(key) : undefined;
      for (const folder of attaches ? [beside, attachmentRoot] : [])
        if (folder !== undefined) grantPrefix(reader, bucket, folder, ['s3:GetObject']);
      return { bucket: bucket.bucketName, key, prefix, ...options, attachmentRoot };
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
      ...options,
      assetName: basename(path),
    };
  }
}

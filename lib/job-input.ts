import type { Duration } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as ssm from 'aws-cdk-lib/aws-ssm';
import type { InputSpec } from '../core/contracts/job';
import { fixedPrefixOf, grantPrefix } from './private/grants';

/** A job whose results another job can read. Every `CompletionJob` is one. */
export interface IResultsSource {
  /** Where the job stores its results. */
  readonly bucket: s3.IBucket;
  /** Everything that the job stores is under this prefix of `bucket`. */
  readonly prefix: string;
  /** Allows reading the job's results. */
  grantReadResults(grantee: iam.IGrantable): iam.Grant;
}

/** Options for reading another job's results. */
export interface LatestResultsOptions {
  /**
   * The run fails if the other job's last complete run was scheduled longer ago than this.
   * @default - any age will do
   */
  readonly maxAge?: Duration;
}

/** A template variable whose value is read when a run starts. It may hold up to 10 MB. */
export class JobInput {
  /** The text of an S3 object. The key is a template, like a dataset's. */
  public static fromObject(bucket: s3.IBucket, key: string): JobInput {
    return new JobInput({ kind: 'object', bucket: bucket.bucketName, key }, (reader) =>
      grantPrefix(reader, bucket, fixedPrefixOf(key), ['s3:GetObject']),
    );
  }

  /** The value of an SSM parameter. */
  public static fromParameter(parameter: ssm.IParameter): JobInput {
    return new JobInput({ kind: 'parameter', name: parameter.parameterName }, (reader) => parameter.grantRead(reader));
  }

  /** Another job's last complete run, as `{ run, scheduled_time, rows }`. */
  public static latestResultsOf(job: IResultsSource, options: LatestResultsOptions = {}): JobInput {
    const spec = {
      kind: 'results',
      bucket: job.bucket.bucketName,
      root: job.prefix,
      maxAgeSeconds: options.maxAge?.toSeconds(),
    } as const;
    return new JobInput(spec, (reader) => job.grantReadResults(reader));
  }

  private constructor(
    private readonly spec: InputSpec,
    private readonly grant: (reader: iam.IGrantable) => unknown,
  ) {}

  /** @internal */
  public _bind(reader: iam.IGrantable): InputSpec {
    this.grant(reader);
    return this.spec;
  }
}

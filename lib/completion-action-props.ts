import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type { ICompletionJob } from './completion-job-base';

/** What a `CompletionAction` and a `CompletionStep` have in common. The settings are for their function, not the job's. */
export interface PipelineRunOptions {
  /** The job to run. It may be in another stack, Stage, account or Region. */
  readonly job: ICompletionJob;

  /**
   * The run's variables. Text of any length arrives unchanged; pipeline variables and deploy-time values in it
   * share CodePipeline's 1,000 characters.
   * @default - the job's own `variables`
   */
  readonly variables?: Record<string, string>;

  /**
   * Encrypts the function's logs.
   * @default - a key that AWS manages
   */
  readonly encryptionKey?: kms.IKey;

  /**
   * How long the function's logs are kept.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: logs.RetentionDays;

  /**
   * The function's memory in MB, from 512 to 10,240. It holds up to three copies of an input artifact.
   * @default 2048
   */
  readonly memorySize?: number;

  /**
   * The permissions boundary of the function's role.
   * @default - the stack's
   */
  readonly permissionsBoundary?: iam.IManagedPolicy;

  /**
   * The function's VPC. It needs routes to CodePipeline, S3, SSM and Step Functions, and for a job in another stack to STS.
   * @default - no VPC
   */
  readonly vpc?: ec2.IVpc;

  /**
   * The subnets to use in `vpc`.
   * @default - the VPC's private subnets
   */
  readonly vpcSubnets?: ec2.SubnetSelection;

  /**
   * The security groups to use in `vpc`.
   * @default - a new group that allows all outbound traffic
   */
  readonly securityGroups?: ec2.ISecurityGroup[];
}

/** Properties of a `CompletionAction`. */
export interface CompletionActionProps extends codepipeline.CommonAwsActionProps, PipelineRunOptions {
  /**
   * Variables that hold the text of a file, as in `{ diff: build.atPath('changes.diff') }`. At most 10 MB together.
   * @default - none
   */
  readonly files?: Record<string, codepipeline.ArtifactPath>;

  /**
   * The run's rows: a file, or a folder if the path ends in a slash.
   * @default - the job's own dataset
   */
  readonly dataset?: codepipeline.ArtifactPath;

  /**
   * Gets `summary.json`, the folder `results/` and, from a job with no dataset, `answer.txt`.
   * @default - results stay in the job's bucket
   */
  readonly output?: codepipeline.Artifact;
}

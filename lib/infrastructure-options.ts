import type { RemovalPolicy } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as s3 from 'aws-cdk-lib/aws-s3';

/** Where model calls run, and where their answers and logs are stored. */
export interface InfrastructureOptions {
  /**
   * Where answers are stored. A bucket from another stack lets them survive a failed first deploy.
   * @default - a private, encrypted bucket
   */
  readonly bucket?: s3.IBucket;

  /**
   * What becomes of the default bucket and its answers when the stack is deleted.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * Encrypts the default bucket and the logs, and is granted for a `bucket` that names no key of its own.
   * The policy of an imported key must let CloudWatch Logs use it.
   * @default - keys that AWS manages
   */
  readonly encryptionKey?: kms.IKey;

  /**
   * How long logs are kept. They hold no prompts or answers.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: logs.RetentionDays;

  /**
   * The role of the function that calls the model. It must trust Lambda, and is granted what the function needs.
   * @default - a new role
   */
  readonly role?: iam.IRole;

  /**
   * The function's memory in MB, from 512 to 10,240. A job with less than its default keeps fewer calls and bytes in flight.
   * @default - 2,048 for jobs, and 512 at deploy time
   */
  readonly memorySize?: number;

  /**
   * The VPC to call the model from. It needs routes to the model, to S3 and to Secrets Manager.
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

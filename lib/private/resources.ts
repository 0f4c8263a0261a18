import { dirname, join } from 'node:path';
import { Aws, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import * as s3 from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { UserError } from '../../core/errors';
import type { InfrastructureOptions } from '../infrastructure-options';
import { allow } from './grants';
import { acknowledge } from './nag';
import { markAsOurs } from './ownership';
import { validationError, wholeNumberInRange, withConstructPath } from './validation';

const BUNDLES = join(dirname(require.resolve('cdk-chat-completions/package.json')), 'dist', 'lambda');
const NETWORK_INTERFACE_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];
const LOGS_SERVICE = `logs.${Aws.REGION}.amazonaws.com`;
const LOG_KEY_ACTIONS = ['kms:Decrypt', 'kms:DescribeKey', 'kms:Encrypt', 'kms:GenerateDataKey*', 'kms:ReEncrypt*'];

export interface BundledFunctionProps {
  /** The folder under `lambda/` that it was built from. */
  readonly bundle: string;
  readonly description: string;
  /** Unless the options have one. */
  readonly memorySize: number;
  readonly environment?: Record<string, string>;
  /** For a role that another account must be able to name. */
  readonly roleName?: string;
}

/** Adds `Logs`, `Role` and `Function` to the scope. */
export function bundledFunction(
  scope: Construct,
  { bundle, roleName, ...props }: BundledFunctionProps,
  options: InfrastructureOptions,
): lambda.Function {
  markAsOurs(scope);
  const { memorySize = props.memorySize, vpc } = options;
  const key = withConstructPath(scope, () => options.encryptionKey && keyBehind(options.encryptionKey));
  const logGroup = privateLogGroup(scope, 'Logs', { ...options, encryptionKey: key });
  const role = options.role ?? functionRole(scope, roleName);
  logGroup.grantWrite(role);
  if (key) allow(role, LOG_KEY_ACTIONS, [key.keyArn], { StringEquals: { 'kms:ViaService': LOGS_SERVICE } });
  if (vpc) allow(role, NETWORK_INTERFACE_ACTIONS, ['*']);
  const handler = new lambda.Function(scope, 'Function', {
    ...props,
    memorySize: withConstructPath(scope, () => wholeNumberInRange('memorySize', memorySize, 512, 10_240)),
    code: bundledCode(bundle),
    handler: 'index.handler',
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    timeout: Duration.minutes(15),
    role,
    logGroup,
    vpc,
    vpcSubnets: options.vpcSubnets,
    securityGroups: options.securityGroups,
  });
  acknowledge(handler, 'L1');
  // The reply to a Delete needs the VPC's endpoints, so they must outlast the function. Its security group
  // is left out of this, as an endpoint's rules may name it.
  if (vpc && Stack.of(vpc) === Stack.of(scope)) handler.node.defaultChild?.node.addDependency(vpc);
  return handler;
}

export function bundledCode(bundle: string): lambda.AssetCode {
  return lambda.Code.fromAsset(join(BUNDLES, bundle));
}

export function connectionsOf(owner: Construct, handler: lambda.Function): ec2.Connections {
  if (handler.isBoundToVpc) return handler.connections;
  throw validationError(owner, 'its function is in no VPC, so it has no connections; set vpc');
}

/** Lambda's managed policies would let late log lines recreate a deleted log group, with no retention. */
function functionRole(scope: Construct, roleName: string | undefined): iam.Role {
  const role = new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'), roleName });
  acknowledge(role, 'IAM5');
  return role;
}

/** CloudWatch Logs and IAM take a key's own ARN, and not an alias's. */
function keyBehind(key: kms.IKey): kms.IKey {
  if (!('aliasName' in key)) return key;
  try {
    return (key as kms.IAlias).aliasTargetKey;
  } catch {
    throw new UserError(
      `encryptionKey is the alias ${key.aliasName}, and CloudWatch Logs needs the key itself; use Key.fromLookup or Key.fromKeyArn`,
    );
  }
}

function privateLogGroup(scope: Construct, id: string, options: InfrastructureOptions): logs.LogGroup {
  const { encryptionKey, logRetention = logs.RetentionDays.ONE_MONTH } = options;
  // Pseudo parameters, as a reference to this stack from the key's would make a cycle.
  const { REGION: region, ACCOUNT_ID: account } = Aws;
  // CloudWatch Logs refuses a key whose policy does not name it.
  encryptionKey?.addToResourcePolicy(
    new iam.PolicyStatement({
      principals: [new iam.ServicePrincipal(LOGS_SERVICE)],
      actions: LOG_KEY_ACTIONS,
      resources: ['*'],
      conditions: {
        ArnLike: { 'kms:EncryptionContext:aws:logs:arn': `arn:${Aws.PARTITION}:logs:${region}:${account}:log-group:*` },
      },
    }),
  );
  return new logs.LogGroup(scope, id, { retention: logRetention, encryptionKey, removalPolicy: RemovalPolicy.DESTROY });
}

/** The user's bucket, or else a private one that outlives the stack. */
export function answersBucket(scope: Construct, options: InfrastructureOptions, props?: s3.BucketProps): s3.IBucket {
  const { bucket, encryptionKey, removalPolicy = RemovalPolicy.RETAIN } = options;
  if (bucket && encryptionKey && !bucket.encryptionKey) {
    // A bucket imported by name does not know its key, which the grants must cover.
    const { bucketArn, bucketName } = bucket;
    return s3.Bucket.fromBucketAttributes(scope, 'EncryptedBucket', { bucketArn, bucketName, encryptionKey });
  }
  if (bucket) return bucket;
  const created = new s3.Bucket(scope, 'Bucket', {
    blockPublicAccess: s3.BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    encryption: encryptionKey ? s3.BucketEncryption.KMS : s3.BucketEncryption.S3_MANAGED,
    encryptionKey,
    bucketKeyEnabled: encryptionKey && true,
    removalPolicy,
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
    ...props,
  });
  acknowledge(created, 'S1');
  return created;
}

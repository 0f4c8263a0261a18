import type { S3Client } from '@aws-sdk/client-s3';
import { withIamRetry } from '../../core/aws/iam-retry';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store } from '../../core/aws/s3-store';
import { listStackResources } from '../../core/aws/stack-resources';
import { describeStack } from '../../core/aws/stacks';
import { summaryOf, UserError } from '../../core/errors';
import { GROUP_KEYS, JOB_KEYS } from '../../core/storage/layout';
import { log } from '../log';

const ID_HASH_LENGTH = 8;
const RETAIN_FIRST = 'If its removalPolicy is DESTROY, first deploy it unmoved with RETAIN.';

interface Place {
  readonly name: string;
  /** Its path in the stack, with which the logical id of a bucket of its own began. */
  readonly id?: string;
  readonly bucket: string;
  readonly root: string;
}

/** A job's output `Latest`, and the physical id of its resource. */
export function addressOf({ bucket, root }: Pick<Place, 'bucket' | 'root'>): string {
  return `s3://${bucket}/${root}${JOB_KEYS.latest}`;
}

/** Stops a deploy that would leave a job's answers behind in the bucket where the deploy before had them. */
export async function checkAnswersAreKept(jobs: Place[], addresses: string[], s3: S3Client): Promise<void> {
  for (const { name, bucket, root } of jobs) {
    const earlier = addresses
      .filter((address) => address.startsWith('s3://') && address.endsWith(`/${root}${JOB_KEYS.latest}`))
      .map((address) => splitAddress(address).bucket)
      .find((other) => other !== bucket);
    if (!earlier || (await new S3Store(s3, bucket, root).read(JOB_KEYS.deployed))) continue;
    throw new UserError(
      `The job ${name} has its answers, history and spend in the bucket ${earlier}, and this deploy would give it another. ` +
        `To keep them, add this to the job: ${bucketLine(name, earlier)}. ${RETAIN_FIRST} To start afresh, give it another name`,
    );
  }
}

/** The same for a group's spend. A rollback finds its earlier files, and so passes. */
export async function checkSpendIsKept(group: Place, earlier: Place, s3: S3Client): Promise<void> {
  const lines = [
    group.root !== earlier.root && `name: '${earlier.name}'`,
    group.bucket !== earlier.bucket && bucketLine(earlier.name, earlier.bucket),
  ].filter(Boolean);
  if (lines.length === 0 || (await new S3Store(s3, group.bucket, group.root).read(GROUP_KEYS.deployed))) return;
  const [from, to] = [earlier, group].map(({ bucket, root }) => `s3://${bucket}/${root}`);
  throw new UserError(
    `The group ${earlier.name} has its spend in ${from}, and this deploy would start it again in ${to}. ` +
      `To keep it, undo the change or add this to the group: ${lines.join(', ')}. ${RETAIN_FIRST} ` +
      'To move it, first copy the one folder to the other',
  );
}

function bucketLine(name: string, bucket: string): string {
  return `bucket: s3.Bucket.fromBucketName(this, '${name.replace(/\W/g, '')}Answers', '${bucket}')`;
}

/** Where the deploy before had the stack's jobs. A VPC need have no route to CloudFormation, and then there are none. */
export function earlierAddresses(stack: string, jobs: Place[]): Promise<string[]> {
  return withIamRetry(() => addressesIn(stack, jobs)).catch((error) => {
    log({ warning: 'Whether a job has moved cannot be checked', error: summaryOf(error) });
    return [];
  });
}

async function addressesIn(stack: string, jobs: Place[]): Promise<string[]> {
  const { Outputs = [], StackStatus } = (await describeStack(stack)) ?? {};
  if (StackStatus !== 'UPDATE_IN_PROGRESS') return [];
  const resources = await listStackResources(stack);
  const find = (type: string, path: string): string | undefined =>
    resources.find((each) => each.ResourceType === type && each.LogicalResourceId?.slice(0, -ID_HASH_LENGTH) === path)
      ?.PhysicalResourceId;
  // A resource that 0.1.0 deployed has no address for its id, and an update may hide the outputs.
  const ofOwnBuckets = jobs.flatMap(({ id = '', root }) => {
    const bucket = find('Custom::CompletionJob', id) && find('AWS::S3::Bucket', `${id}Bucket`);
    return bucket ? [addressOf({ bucket, root })] : [];
  });
  const others = Outputs.length > 0 ? Outputs.map(({ OutputValue = '' }) => OutputValue) : ofOwnBuckets;
  return [...resources.map(({ PhysicalResourceId = '' }) => PhysicalResourceId), ...others];
}

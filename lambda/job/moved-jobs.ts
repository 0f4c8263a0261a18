import type { S3Client } from '@aws-sdk/client-s3';
import { withIamRetry } from '../../core/aws/iam-retry';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store } from '../../core/aws/s3-store';
import { listStackResources } from '../../core/aws/stack-resources';
import { describeStack } from '../../core/aws/stacks';
import { summaryOf, UserError } from '../../core/errors';
import { JobFiles } from '../../core/storage/job-files';
import { JOB_KEYS } from '../../core/storage/layout';
import { log } from '../log';

const ID_HASH_LENGTH = 8;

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

/** Stops a deploy that would leave a job's answers behind in another bucket, as a rename or a move into a group can. */
export async function checkAnswersAreKept(stack: string, jobs: Place[], s3: S3Client): Promise<void> {
  // A VPC need have no route to CloudFormation, so a deploy goes on unchecked.
  const addresses = await withIamRetry(() => earlierAddresses(stack, jobs)).catch((error) => {
    log({ warning: 'Whether a job has moved cannot be checked', error: summaryOf(error) });
    return [];
  });
  for (const { name, bucket, root } of jobs) {
    const address = addresses.find(
      (value) => value.startsWith('s3://') && value.endsWith(`/${root}${JOB_KEYS.latest}`),
    );
    const earlier = address && splitAddress(address).bucket;
    if (!earlier || earlier === bucket || (await new JobFiles(new S3Store(s3, bucket, root)).findDeployed())) continue;
    throw new UserError(
      `The job ${name} has its answers, history and spend in the bucket ${earlier}, and this deploy would give it another. ` +
        `To keep them, add this to the job: bucket: s3.Bucket.fromBucketName(this, '${name.replace(/\W/g, '')}Answers', '${earlier}'). ` +
        'If its removalPolicy is DESTROY, first deploy it unmoved with RETAIN. To start afresh, give it another name',
    );
  }
}

/** From the outputs of the deploy before, or where an update hides those, from its resources. */
async function earlierAddresses(stack: string, jobs: Place[]): Promise<string[]> {
  const { Outputs = [], StackStatus } = (await describeStack(stack)) ?? {};
  if (Outputs.length > 0 || StackStatus !== 'UPDATE_IN_PROGRESS')
    return Outputs.map(({ OutputValue = '' }) => OutputValue);
  const resources = await listStackResources(stack);
  const find = (type: string, path: string): string | undefined =>
    resources.find((each) => each.ResourceType === type && each.LogicalResourceId?.slice(0, -ID_HASH_LENGTH) === path)
      ?.PhysicalResourceId;
  const ofOwnBuckets = jobs.flatMap(({ id = '', root }) => {
    const bucket = find('Custom::CompletionJob', id) && find('AWS::S3::Bucket', `${id}Bucket`);
    return bucket ? [addressOf({ bucket, root })] : [];
  });
  return [...resources.map(({ PhysicalResourceId = '' }) => PhysicalResourceId), ...ofOwnBuckets];
}

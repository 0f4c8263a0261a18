import type { S3Client } from '@aws-sdk/client-s3';
import { withIamRetry } from '../../core/aws/iam-retry';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store } from '../../core/aws/s3-store';
import { describeStack } from '../../core/aws/stacks';
import { summaryOf, UserError } from '../../core/errors';
import { JobFiles } from '../../core/storage/job-files';
import { JOB_KEYS } from '../../core/storage/layout';
import { log } from '../log';

interface Place {
  readonly name: string;
  readonly bucket: string;
  readonly root: string;
}

/**
 * Stops a deploy that would leave a job's answers behind in another bucket, as renaming it or moving it into a group can.
 * Until a deploy ends, the stack's outputs are those of the deploy before.
 */
export async function checkAnswersAreKept(stack: string, jobs: Place[], s3: S3Client): Promise<void> {
  const outputs = await earlierOutputs(stack);
  for (const { name, bucket, root } of jobs) {
    const address = outputs.find((value) => value.startsWith('s3://') && value.endsWith(`/${root}${JOB_KEYS.latest}`));
    const earlier = address && splitAddress(address).bucket;
    if (!earlier || earlier === bucket || (await new JobFiles(new S3Store(s3, bucket, root)).findDeployed())) continue;
    throw new UserError(
      `The job ${name} has its answers, history and spend in the bucket ${earlier}, and this deploy would give it another. ` +
        `To keep them, add this to the job: bucket: s3.Bucket.fromBucketName(this, '${name.replace(/\W/g, '')}Answers', '${earlier}'). ` +
        'If its removalPolicy is DESTROY, first deploy it unmoved with RETAIN. To start afresh, give it another name',
    );
  }
}

/** A VPC need have no route to CloudFormation, so a deploy goes on without them. */
async function earlierOutputs(stack: string): Promise<string[]> {
  try {
    return (await withIamRetry(() => describeStack(stack)))?.Outputs?.map(({ OutputValue = '' }) => OutputValue) ?? [];
  } catch (error) {
    log({ warning: 'Whether a job has moved cannot be checked', error: summaryOf(error) });
    return [];
  }
}

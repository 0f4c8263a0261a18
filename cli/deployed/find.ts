import type { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import { describeStack } from '../../core/aws/stacks';
import { JOB_OUTPUTS } from '../../core/contracts/job';
import { messageOf, UserError } from '../../core/errors';
import { JobFiles } from '../../core/storage/job-files';
import { JOB_KEYS, jobRoot } from '../../core/storage/layout';

export interface AwsFlags {
  readonly region?: string;
  readonly profile?: string;
  readonly json?: boolean;
}

export interface RemoteJob {
  /** As commands take it: `STACK JOB`. */
  readonly label: string;
  readonly stateMachine: string;
  readonly files: JobFiles;
  readonly s3: S3Client;
  readonly sfn: SFNClient;
}

/** Finds a deployed job by its stack's outputs. Takes `STACK JOB` or `STACK/JOB`, and `STACK` alone where it has one job. */
export async function findJob(
  place: string,
  jobName: string | undefined,
  { region, profile }: AwsFlags,
): Promise<RemoteJob> {
  if (profile) process.env.AWS_PROFILE = profile;
  const [stack = '', ...path] = place.startsWith('arn:') ? [place] : place.split('/');
  const name = jobName ?? (path.join('/') || undefined);
  const outputs = await outputsOf(stack, region);
  const jobs = [...outputs].flatMap(([key, latest]) => {
    const id = key.slice(0, -JOB_OUTPUTS.latest.length);
    const stateMachine = outputs.get(id + JOB_OUTPUTS.stateMachine);
    return key.endsWith(JOB_OUTPUTS.latest) && latest.endsWith(JOB_KEYS.latest) && stateMachine
      ? [{ id, latest, stateMachine }]
      : [];
  });
  const isNamed = ({ id, latest }: (typeof jobs)[number]): boolean =>
    name === undefined ||
    id.toLowerCase() === name.replace(/[^A-Za-z0-9]/g, '').toLowerCase() ||
    latest.includes(`/${jobRoot(name)}`);
  const [job, ...others] = jobs.filter(isNamed);
  if (!job || others.length > 0) {
    const known = jobs.map(({ id }) => id).join(', ');
    throw new UserError(
      known ? `Name one of the jobs of ${stack}: ${known}` : `The stack ${stack} has no CompletionJob; deploy it first`,
    );
  }

  const { bucket, key } = splitAddress(job.latest);
  const jobRegion = job.stateMachine.split(':')[3];
  const s3 = s3Client(jobRegion);
  const files = new JobFiles(new S3Store(s3, bucket, key.slice(0, -JOB_KEYS.latest.length)));
  return {
    label: `${stack} ${job.id}`,
    stateMachine: job.stateMachine,
    files,
    s3,
    sfn: new SFNClient({ ...CLIENT_CONFIG, region: jobRegion }),
  };
}

export async function outputsOf(stack: string, region: string | undefined): Promise<Map<string, string>> {
  try {
    return new Map(
      (await describeStack(stack, region))?.Outputs?.map(({ OutputKey = '', OutputValue = '' }) => [
        OutputKey,
        OutputValue,
      ]),
    );
  } catch (error) {
    throw new UserError(
      `The stack ${stack} cannot be read (${messageOf(error)}); check its name, --region and --profile`,
      { cause: error },
    );
  }
}

import type { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import { describeStack } from '../../core/aws/stacks';
import { GROUP_OUTPUTS } from '../../core/contracts/group';
import { JOB_OUTPUTS } from '../../core/contracts/job';
import { messageOf, UserError } from '../../core/errors';
import type { Budget } from '../../core/providers/prices/spend';
import { readGroup } from '../../core/storage/group-files';
import { JobFiles } from '../../core/storage/job-files';
import { GROUP_KEYS, JOB_KEYS, jobRoot } from '../../core/storage/layout';
import type { Store } from '../../core/storage/store';

export interface AwsFlags {
  readonly region?: string;
  readonly profile?: string;
  readonly json?: boolean;
}

export interface RemoteGroup {
  readonly id: string;
  readonly monthlyBudget: Budget;
  readonly store: Store;
}

export interface RemoteJob {
  readonly id: string;
  /** As commands take it: `STACK JOB`. */
  readonly label: string;
  readonly stateMachine: string;
  readonly group?: RemoteGroup;
  /** In a group, the field `job` of an execution's input. */
  readonly member?: string;
  readonly root: string;
  readonly files: JobFiles;
  readonly s3: S3Client;
  readonly sfn: SFNClient;
}

/** Takes `STACK JOB` or `STACK/JOB`, and `STACK` alone where it has one job. */
export async function findJob(place: string, jobName: string | undefined, flags: AwsFlags): Promise<RemoteJob> {
  const [job, ...others] = await findJobs(place, flags, jobName);
  if (job && others.length === 0) return job;
  throw nameOneOf(splitPlace(place).stack, [job as RemoteJob, ...others]);
}

/** The jobs of a deployed stack, or those of them that have the name. There is at least one. */
export async function findJobs(place: string, { region, profile }: AwsFlags, jobName?: string): Promise<RemoteJob[]> {
  if (profile) process.env.AWS_PROFILE = profile;
  const { stack, path } = splitPlace(place);
  const name = jobName ?? path;
  const isNamed = ({ id, root }: RemoteJob): boolean =>
    name === undefined ||
    id.toLowerCase() === name.replace(/[^A-Za-z0-9]/g, '').toLowerCase() ||
    root === jobRoot(name);
  const { jobs, errors } = await jobsIn(stack, await outputsOf(stack, region));
  const named = jobs.filter(isNamed);
  // Whoever may operate one job need not be allowed to read the stack's other groups.
  if (errors[0] && (name === undefined || named.length === 0)) throw errors[0];
  if (named.length > 0) return named;
  throw jobs.length > 0
    ? nameOneOf(stack, jobs)
    : new UserError(`The stack ${stack} has no CompletionJob; deploy it first`);
}

/** A job with resources of its own has outputs. A group has, too, and lists its jobs in its bucket. */
export async function jobsIn(
  stack: string,
  outputs: Map<string, string>,
): Promise<{ jobs: RemoteJob[]; errors: Error[] }> {
  const jobs: RemoteJob[] = [];
  const errors: Error[] = [];
  for (const { id, bucket, root, ...shared } of placesIn(outputs, JOB_OUTPUTS.latest, JOB_KEYS.latest))
    jobs.push({
      ...shared,
      id,
      label: `${stack} ${id}`,
      root,
      files: new JobFiles(new S3Store(shared.s3, bucket, root)),
    });
  for (const { id, bucket, root, ...shared } of placesIn(outputs, GROUP_OUTPUTS.jobs, GROUP_KEYS.deployed)) {
    const store = new S3Store(shared.s3, bucket, root);
    const spec = await readGroup(store).catch((cause) => {
      errors.push(new UserError(`The group ${id} cannot be read (${messageOf(cause)})`, { cause }));
    });
    if (!spec) continue;
    const group = { id, monthlyBudget: spec.monthlyBudget, store };
    for (const job of spec.jobs) {
      const files = new JobFiles(new S3Store(shared.s3, job.bucket ?? bucket, job.root));
      jobs.push({ ...shared, id: job.id, label: `${stack} ${job.id}`, group, member: job.name, root: job.root, files });
    }
  }
  return { jobs, errors };
}

/** The constructs that have a state machine's output, and one with this suffix that gives the address of this file. */
function placesIn(outputs: Map<string, string>, suffix: string, file: string) {
  return [...outputs].flatMap(([name, address]) => {
    const id = name.slice(0, -suffix.length);
    const stateMachine = outputs.get(id + JOB_OUTPUTS.stateMachine);
    if (!name.endsWith(suffix) || !address.endsWith(file) || !stateMachine) return [];
    const { bucket, key } = splitAddress(address);
    const region = stateMachine.split(':')[3];
    const clients = { s3: s3Client(region), sfn: new SFNClient({ ...CLIENT_CONFIG, region }) };
    return [{ id, bucket, root: key.slice(0, -file.length), stateMachine, ...clients }];
  });
}

export function splitPlace(place: string): { stack: string; path?: string } {
  const [stack = '', ...path] = place.startsWith('arn:') ? [place] : place.split('/');
  return { stack, path: path.join('/') || undefined };
}

function nameOneOf(stack: string, jobs: RemoteJob[]): UserError {
  return new UserError(`Name one of the jobs of ${stack}: ${jobs.map(({ id }) => id).join(', ')}`);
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

import { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { S3Store } from '../../core/aws/s3-store';
import type { ActionSpec, CrossStackAccess, JobAddress } from '../../core/contracts/action';
import { UserError } from '../../core/errors';

/** By default the SDK waits for ever on a silent connection. */
export const TIMEOUTS = { connectionTimeout: 5000, socketTimeout: 30_000 };

export interface Access {
  readonly region?: string;
  readonly credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

export interface ReachedJob extends JobAddress {
  readonly sfn: SFNClient;
  readonly s3: S3Client;
  readonly store: S3Store;
}

/** Clients for the job. They are made for each event, as a run can outlast any credentials. */
export async function reach({ job }: ActionSpec, session: string): Promise<ReachedJob> {
  const { address, access } = 'role' in job ? await enter(job, session) : { address: job, access: {} };
  const s3 = new S3Client(configFor(access));
  return {
    ...address,
    sfn: new SFNClient(configFor(access)),
    s3,
    store: new S3Store(s3, address.bucket, address.root),
  };
}

export function configFor(access: Access): Access & { maxAttempts: number; requestHandler: typeof TIMEOUTS } {
  return { ...access, maxAttempts: 6, requestHandler: TIMEOUTS };
}

async function enter(
  { role, region, parameter }: CrossStackAccess,
  session: string,
): Promise<{ address: JobAddress; access: Access }> {
  const { Credentials } = await new STSClient(configFor({}))
    .send(new AssumeRoleCommand({ RoleArn: role, RoleSessionName: session }))
    .catch((error) => {
      if (error.name !== 'AccessDenied') throw error;
      throw new UserError(
        `The job's role ${role} does not exist or does not trust this action yet; deploy the job's stack before this action runs`,
      );
    });
  const { AccessKeyId: accessKeyId = '', SecretAccessKey: secretAccessKey = '', SessionToken } = Credentials ?? {};
  const access = { region, credentials: { accessKeyId, secretAccessKey, sessionToken: SessionToken } };
  const { Parameter } = await new SSMClient(configFor(access)).send(new GetParameterCommand({ Name: parameter }));
  return { address: JSON.parse(Parameter?.Value as string), access };
}

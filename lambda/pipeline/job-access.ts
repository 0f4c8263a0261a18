import { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { S3Store } from '../../core/aws/s3-store';
import type { ActionSpec, CrossStackAccess, JobAddress } from '../../core/contracts/action';
import { UserError } from '../../core/errors';

export interface JobClients extends JobAddress {
  readonly sfn: SFNClient;
  readonly store: S3Store;
}

/** They are made for each event, as a run can outlast any credentials. */
export async function clientsFor({ job }: ActionSpec, session: string): Promise<JobClients> {
  const config = 'role' in job ? { ...CLIENT_CONFIG, ...(await assumeRoleOf(job, session)) } : CLIENT_CONFIG;
  const address = 'role' in job ? await readAddress(new SSMClient(config), job) : job;
  // An imported job may be in another Region than the action.
  const inRegion = { ...config, region: address.stateMachine.split(':')[3] };
  const store = new S3Store(new S3Client(inRegion), address.bucket, address.root);
  return { ...address, sfn: new SFNClient(inRegion), store };
}

async function assumeRoleOf({ role, region }: CrossStackAccess, session: string) {
  const params = { RoleArn: role, RoleSessionName: session };
  const credentials = await fromTemporaryCredentials({ params, clientConfig: CLIENT_CONFIG })().catch((error) => {
    if (error.name !== 'AccessDenied') throw error;
    throw new UserError(
      `The job's role ${role} does not exist or does not trust this action yet; deploy the job's stack before this action runs`,
    );
  });
  return { region, credentials };
}

async function readAddress(ssm: SSMClient, { parameter }: CrossStackAccess): Promise<JobAddress> {
  const { Parameter } = await ssm.send(new GetParameterCommand({ Name: parameter }));
  return JSON.parse(Parameter?.Value as string);
}

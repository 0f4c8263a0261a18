import { SFNClient } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import type { Member } from '../../core/contracts/group';
import type { StepEvent } from '../../core/contracts/steps';
import { takeGroupStep } from '../../core/engine/job/group-steps';
import type { JobPorts } from '../../core/engine/job/ports';
import { takeJobStep } from '../../core/engine/job/steps';
import { deploy, type JobResourceEvent } from './deploy';
import { jobPorts } from './ports';

const clients = { s3: s3Client(), sfn: new SFNClient(CLIENT_CONFIG) };

export function handler(event: StepEvent | JobResourceEvent, context: Context): Promise<unknown> {
  if ('RequestType' in event) return deploy(event, context, clients.sfn);
  const { BUCKET = '', ROOT = '', METRICS_NAME = '', GROUP_NAME: group } = process.env;
  const portsOf = ({ name, root, bucket = BUCKET }: Omit<Member, 'id'>): JobPorts =>
    jobPorts({ name, root, bucket, group }, clients, context.getRemainingTimeInMillis());
  return group
    ? takeGroupStep(event, { store: new S3Store(clients.s3, BUCKET, ROOT), portsOf })
    : takeJobStep(event, portsOf({ name: METRICS_NAME, root: ROOT }));
}

import { SFNClient } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { s3Client } from '../../core/aws/s3-store';
import type { StepEvent } from '../../core/contracts/steps';
import { takeJobStep } from '../../core/engine/job/steps';
import { deploy, type JobResourceEvent } from './deploy';
import { jobPorts } from './ports';

const clients = { s3: s3Client(), sfn: new SFNClient(CLIENT_CONFIG) };

export function handler(event: StepEvent | JobResourceEvent, context: Context): Promise<unknown> {
  const ports = jobPorts(process.env, clients, context.getRemainingTimeInMillis());
  return 'RequestType' in event ? deploy(event, context, clients.sfn, ports) : takeJobStep(event, ports);
}

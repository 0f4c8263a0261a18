import { Aws, Duration, Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { UserError } from '../../../core/errors';
import type { BatchApiSpec } from '../../../core/providers/endpoints/batch-api';
import { JOB_KEYS, jobRoot } from '../../../core/storage/layout';
import type { BatchApiOptions } from '../../completion-job-props';
import { batchJobsArn, grantBedrockBatches } from '../bedrock-grants';
import type { Declaration } from '../declaration';
import { grantPrefix } from '../grants';
import { acknowledge } from '../nag';
import { numberInRange, secondsInRange } from '../validation';
import { sharedRole } from './merged-grants';

export interface JobParts {
  readonly name: string;
  /** The job or its group, under which its roles stand. */
  readonly owner: Construct;
  readonly worker: iam.IGrantable;
  readonly bucket: s3.IBucket;
  readonly declaration: Declaration;
}

export function batchApiSpecOf(job: Construct, options: BatchApiOptions, parts: JobParts): BatchApiSpec {
  const { deadline, liveTime, maxRows, deployment } = options;
  return {
    deadlineSeconds: deadline && secondsInRange('batchApi.deadline', deadline, Duration.seconds(1)),
    liveSeconds: liveTime && secondsInRange('batchApi.liveTime', liveTime, Duration.seconds(1)),
    maxRows: numberInRange('batchApi.maxRows', maxRows, 1),
    deployment,
    ...(parts.declaration.endpoint.server === 'bedrock' && bedrockAccess(job, parts)),
  };
}

/** Bedrock reads and writes a batch's files itself, as a role that reaches only its jobs' batch files and models. */
function bedrockAccess(job: Construct, { name, owner, worker, bucket, declaration }: JobParts): BatchApiSpec {
  const { region } = declaration.endpoint;
  const stackRegion = Stack.of(job).region;
  if (region && region !== stackRegion) {
    const here = Token.isUnresolved(stackRegion) ? "the stack's Region" : stackRegion;
    throw new UserError(
      `The Batch API of Amazon Bedrock in ${region} cannot read the job's bucket in ${here}; ` +
        "remove the endpoint's region, give the stack that Region, or call live",
    );
  }
  const role = sharedRole(
    owner,
    'BatchRole',
    new iam.ServicePrincipal('bedrock.amazonaws.com').withConditions({
      StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID },
      ArnLike: { 'aws:SourceArn': batchJobsArn() },
    }),
  );
  acknowledge(role, 'IAM5');
  const prefix = jobRoot(name) + JOB_KEYS.bedrockBatches;
  grantPrefix(role, bucket, prefix, ['s3:GetObject', 's3:PutObject']);
  grantBedrockBatches(worker, role, declaration.model);
  return { serviceRole: role.roleArn, location: bucket.s3UrlForObject(prefix) };
}

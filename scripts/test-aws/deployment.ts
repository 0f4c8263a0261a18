import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudFormation, waitUntilStackDeleteComplete } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { type BucketLocationConstraint, S3 } from '@aws-sdk/client-s3';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { describeStack } from '../../core/aws/stacks';
import { messageOf } from '../../core/errors';
import { type Settings, synth } from './stack';

export type Outputs = Record<string, string | undefined>;

const MAX_DELETE_SECONDS = 1800;

export async function deploy(settings: Settings, signal: AbortSignal): Promise<Outputs> {
  const { name, region } = settings;
  const place = region === 'us-east-1' ? undefined : { LocationConstraint: region as BucketLocationConstraint };
  await new S3(CLIENT_CONFIG).createBucket({ Bucket: name, CreateBucketConfiguration: place });
  if (!(await cdkDeploy(settings, signal))) throw new Error('cdk deploy failed; its output above says why');
  const { Outputs = [] } = (await describeStack(name)) ?? {};
  return Object.fromEntries(Outputs.map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]));
}

/** Returns whether the deploy succeeded. */
export async function cdkDeploy(settings: Settings, signal: AbortSignal, triageId?: string): Promise<boolean> {
  const assembly = mkdtempSync(join(tmpdir(), settings.name));
  try {
    synth(settings, assembly, triageId);
    const args = ['deploy', '--app', assembly, '--require-approval', 'never', '--no-notices'];
    const cdk = spawn(process.execPath, [require.resolve('aws-cdk/bin/cdk'), ...args], { stdio: 'inherit', signal });
    return (await once(cdk, 'exit'))[0] === 0;
  } finally {
    rmSync(assembly, { recursive: true });
  }
}

/** Removes what it can, and names the rest. */
export async function remove({ name }: Settings): Promise<void> {
  const removals = {
    [`the stack ${name}`]: removeStack,
    [`the log groups /aws/lambda/${name}-*`]: removeLogGroups,
    [`the buckets ${name}*`]: removeBuckets,
  };
  const left: string[] = [];
  for (const [what, removal] of Object.entries(removals))
    await removal(name).catch((error) => left.push(`${what} (${messageOf(error)})`));
  if (left.length > 0) throw new Error(`Delete these yourself: ${left.join('; ')}`);
}

async function removeStack(StackName: string): Promise<void> {
  const client = new CloudFormation(CLIENT_CONFIG);
  // A stack cannot be deleted while an update is under way, as it is after an interrupt.
  while (/^UPDATE_.*IN_PROGRESS$/.test(await statusOf(StackName))) await sleep(5000);
  await client.deleteStack({ StackName });
  await waitUntilStackDeleteComplete(
    { client, minDelay: 2, maxDelay: 10, maxWaitTime: MAX_DELETE_SECONDS },
    { StackName },
  );
}

/** Empty for a stack that was never created. */
async function statusOf(stack: string): Promise<string> {
  return (await describeStack(stack).catch(() => undefined))?.StackStatus ?? '';
}

/** The CDK's own functions for a bucket log to groups that no stack owns. */
async function removeLogGroups(stack: string): Promise<void> {
  const client = new CloudWatchLogs(CLIENT_CONFIG);
  const { logGroups = [] } = await client.describeLogGroups({ logGroupNamePrefix: `/aws/lambda/${stack}-` });
  for (const { logGroupName } of logGroups) await client.deleteLogGroup({ logGroupName });
}

/** The constructs' buckets outlive their stack by default. */
async function removeBuckets(stack: string): Promise<void> {
  const client = new S3(CLIENT_CONFIG);
  const { Buckets = [] } = await client.listBuckets({ Prefix: stack });
  // Not every server that speaks S3 heeds the prefix.
  for (const { Name: Bucket } of Buckets.filter(({ Name }) => Name?.startsWith(stack))) {
    for (;;) {
      const { Versions = [], DeleteMarkers = [] } = await client.listObjectVersions({ Bucket });
      const Objects = [...Versions, ...DeleteMarkers].map(({ Key, VersionId }) => ({ Key, VersionId }));
      if (Objects.length === 0) break;
      const { Errors: [failure] = [] } = await client.deleteObjects({ Bucket, Delete: { Objects } });
      if (failure) throw new Error(failure.Message);
    }
    await client.deleteBucket({ Bucket });
  }
}

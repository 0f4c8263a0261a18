import type { S3Client } from '@aws-sdk/client-s3';
import type { SFNClient } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { startOnce } from '../../core/aws/executions';
import { s3ClientWithIamRetry, withIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import { GROUP_RESOURCE_TYPE, type GroupSpec } from '../../core/contracts/group';
import { fillJobSlots, type JobSpec } from '../../core/contracts/job';
import { metricsName } from '../../core/contracts/metrics';
import type { ResourceProperties } from '../../core/contracts/resource';
import { storeGroup } from '../../core/engine/job/store-group';
import { storeJobSpec } from '../../core/engine/job/store-spec';
import { messageOf, summaryOf } from '../../core/errors';
import { groupRoot, jobRoot } from '../../core/storage/layout';
import { answerInTime, loadResource, type ResourceEvent } from '../cloudformation/resource';
import { emitMetrics, log } from '../log';
import { addressOf, checkAnswersAreKept, checkSpendIsKept, earlierAddresses } from './moved-jobs';

export type JobResourceEvent = ResourceEvent<{ StateMachine: string }>;

/** Answers CloudFormation for the resource that stores a job's spec, or a group's. */
export function deploy(event: JobResourceEvent, context: Context, sfn: SFNClient): Promise<void> {
  return answerInTime(event, context, async (reply) => {
    try {
      const s3 = s3ClientWithIamRetry();
      if (event.ResourceType !== GROUP_RESOURCE_TYPE) return reply.successAs(await deployJob(event, s3, sfn));
      await deployGroup(event, s3);
      return reply.success();
    } catch (error) {
      log({ request: event.RequestType, error: summaryOf(error) });
      return reply.failure(messageOf(error));
    }
  });
}

/** Returns the resource's physical id. */
async function deployJob(event: JobResourceEvent, s3: S3Client, sfn: SFNClient): Promise<string> {
  const { Bucket: bucket, StateMachine: stateMachine } = event.ResourceProperties;
  const resource = await loadResource<JobSpec>(event, s3);
  const spec = fillJobSlots(resource.spec, resource.values);
  const [name, root] = [metricsName(spec.name), jobRoot(spec.name)];
  const { GROUP_NAME: group } = process.env;
  // A group has already looked for its new jobs in the stack.
  if (event.RequestType !== 'Create' || !group) {
    const earlier =
      'PhysicalResourceId' in event ? [event.PhysicalResourceId] : await earlierAddresses(event.StackId, []);
    await checkAnswersAreKept([{ name, bucket, root }], earlier, s3);
  }
  await storeJobSpec(
    { spec, stateMachine, stack: event.StackId },
    { store: new S3Store(s3, bucket, root), emitMetrics: (values) => emitMetrics({ Job: name }, values) },
  );

  const input = { trigger: 'deploy', job: group && name };
  if (spec.runOnDeploy) await withIamRetry(() => startOnce(sfn, stateMachine, `deploy-${event.RequestId}`, input));
  return addressOf({ bucket, root });
}

async function deployGroup(event: JobResourceEvent, s3: S3Client): Promise<void> {
  const { group, ...place } = groupIn(event.ResourceProperties);
  if (event.RequestType === 'Update') await checkSpendIsKept(place, groupIn(event.OldResourceProperties), s3);
  const jobs = group.jobs.map((job) => ({ bucket: place.bucket, ...job }));
  await checkAnswersAreKept(jobs, await earlierAddresses(event.StackId, jobs), s3);
  await storeGroup(
    group,
    new S3Store(s3, place.bucket, place.root),
    ({ bucket = place.bucket, root }) => new S3Store(s3, bucket, root),
  );
}

function groupIn({ Bucket: bucket, Settings }: ResourceProperties) {
  const group: GroupSpec = JSON.parse(Settings);
  return { group, name: group.name, bucket, root: groupRoot(group.name) };
}

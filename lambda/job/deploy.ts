import { isDeepStrictEqual } from 'node:util';
import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { s3ClientWithIamRetry, withIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import { fillJobSlots, type JobSpec } from '../../core/contracts/job';
import { checkSchedule } from '../../core/contracts/schedule';
import type { StartInput } from '../../core/contracts/start-input';
import { PLACEHOLDER } from '../../core/contracts/templates';
import { messageOf, summaryOf } from '../../core/errors';
import { checkRequest } from '../../core/providers/endpoints/check-request';
import { type DeployedJob, JobFiles } from '../../core/storage/job-files';
import { JOB_KEYS, jobRoot } from '../../core/storage/layout';
import { writeRecord } from '../../core/storage/store';
import { answerInTime, loadResource, type ResourceEvent } from '../cloudformation/resource';
import { emitMetrics, log } from '../log';
import { dimensions } from './job';

export type JobResourceEvent = ResourceEvent<{ StateMachine: string }>;

/** Stores the job's spec with its deploy-time values filled in, for later runs to copy. */
export function deploy(event: JobResourceEvent, context: Context): Promise<void> {
  return answerInTime(event, context, async (reply) => {
    try {
      await store(event);
      return reply.success();
    } catch (error) {
      log({ request: event.RequestType, error: summaryOf(error) });
      return reply.failure(messageOf(error));
    }
  });
}

async function store(event: JobResourceEvent): Promise<void> {
  const { Bucket, StateMachine: stateMachine } = event.ResourceProperties;
  const s3 = s3ClientWithIamRetry();
  const resource = await loadResource<JobSpec>(event, s3);
  const spec = fillJobSlots(resource.spec, resource.values);
  checkRequest(spec.endpoint, spec.properties, { deferred: PLACEHOLDER });
  if (spec.schedule) checkSchedule(spec.schedule);

  const job = new JobFiles(new S3Store(s3, Bucket, jobRoot(spec.name)));
  const earlier = await job.findDeployed();
  const isSameSchedule =
    earlier?.stateMachine === stateMachine && isDeepStrictEqual(earlier.spec.schedule, spec.schedule);
  const scheduledSince = isSameSchedule ? earlier.scheduledSince : Date.now();
  await writeRecord<DeployedJob>(job.store, JOB_KEYS.deployed, {
    version: 1,
    spec,
    stateMachine,
    stack: event.StackId,
    scheduledSince,
  });
  // The alarm takes silence for a failure, so it needs a first reading.
  if (spec.schedule && !isSameSchedule) emitMetrics(dimensions, { MissedRuns: 0 });
  if (spec.runOnDeploy) await startAfterDeploy(stateMachine, event.RequestId);
}

async function startAfterDeploy(stateMachineArn: string, requestId: string): Promise<void> {
  const input = JSON.stringify({ trigger: 'deploy' } satisfies StartInput);
  const start = new StartExecutionCommand({ stateMachineArn, name: `deploy-${requestId}`, input });
  await withIamRetry(() => new SFNClient().send(start)).catch((error) => {
    if (error.name !== 'ExecutionAlreadyExists') throw error;
  });
}

import type { SFNClient } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { startOnce } from '../../core/aws/executions';
import { s3ClientWithIamRetry, withIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import { fillJobSlots, type JobSpec } from '../../core/contracts/job';
import type { JobPorts } from '../../core/engine/job/ports';
import { storeJobSpec } from '../../core/engine/job/store-spec';
import { messageOf, summaryOf } from '../../core/errors';
import { jobRoot } from '../../core/storage/layout';
import { answerInTime, loadResource, type ResourceEvent } from '../cloudformation/resource';
import { log } from '../log';

export type JobResourceEvent = ResourceEvent<{ StateMachine: string }>;

/** Answers CloudFormation for the resource that stores a job's spec. */
export function deploy(event: JobResourceEvent, context: Context, sfn: SFNClient, ports: JobPorts): Promise<void> {
  return answerInTime(event, context, async (reply) => {
    try {
      const { Bucket, StateMachine: stateMachine } = event.ResourceProperties;
      const s3 = s3ClientWithIamRetry();
      const resource = await loadResource<JobSpec>(event, s3);
      const spec = fillJobSlots(resource.spec, resource.values);
      const store = new S3Store(s3, Bucket, jobRoot(spec.name));
      await storeJobSpec({ spec, stateMachine, stack: event.StackId }, { ...ports, store });
      if (spec.runOnDeploy)
        await withIamRetry(() => startOnce(sfn, stateMachine, `deploy-${event.RequestId}`, { trigger: 'deploy' }));
      return reply.success();
    } catch (error) {
      log({ request: event.RequestType, error: summaryOf(error) });
      return reply.failure(messageOf(error));
    }
  });
}

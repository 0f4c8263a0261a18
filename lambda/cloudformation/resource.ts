import { setTimeout as sleep } from 'node:timers/promises';
import type { S3Client } from '@aws-sdk/client-s3';
import type { CloudFormationCustomResourceEvent, Context } from 'aws-lambda';
import { S3Store } from '../../core/aws/s3-store';
import { type ResourceProperties, readResource } from '../../core/contracts/resource';
import { UserError } from '../../core/errors';
import type { JsonObject } from '../../core/json';
import { Reply } from './reply';

export type ResourceEvent<More = unknown> = CloudFormationCustomResourceEvent<ResourceProperties & More>;

/** Of the time that Lambda has left, what is kept back to store the work, and as much again to reply. */
const MAX_RESERVE_MS = 20_000;

/** Sends CloudFormation the body that `respond` makes by the deadline, or else a failure. `respond` must not throw. */
export async function answerInTime(
  event: CloudFormationCustomResourceEvent<Pick<ResourceProperties, 'ServiceTimeout'>>,
  context: Context,
  respond: (reply: Reply, deadline: number) => Promise<string>,
): Promise<void> {
  const reply = new Reply(event);
  // Answers outlive the stack, and a Delete's properties may be the very ones that failed.
  if (event.RequestType === 'Delete') return reply.send(reply.success());

  const patience = Number(event.ResourceProperties.ServiceTimeout ?? Number.POSITIVE_INFINITY) * 1000;
  const remaining = Math.min(context.getRemainingTimeInMillis(), patience);
  const reserve = Math.min(MAX_RESERVE_MS, remaining / 8);
  const finished = new AbortController();
  const outOfTime = sleep(remaining - reserve, undefined, finished).then(() =>
    reply.failure('An AWS service did not answer in time; in a VPC, check the routes to S3 and Secrets Manager'),
  );
  const body = await Promise.race([respond(reply, Date.now() + remaining - 2 * reserve), outOfTime]);
  finished.abort();
  await reply.send(body);
}

export async function loadResource<Spec>(
  { ResourceProperties: resource }: ResourceEvent,
  s3: S3Client,
): Promise<{ spec: Spec; values: JsonObject }> {
  const file = resource.RequestFile;
  if (!file) return readResource(resource, {});
  const store = new S3Store(s3, file.Bucket);
  const body = await store.read(file.Key);
  if (!body) throw new UserError(`${store.address(file.Key)} is gone; deploy with the CDK, which publishes it again`);
  return readResource(resource, JSON.parse(body.toString()));
}

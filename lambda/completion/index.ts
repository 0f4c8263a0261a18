import type { Context } from 'aws-lambda';
import { s3ClientWithIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import type { CompletionSpec } from '../../core/contracts/completion';
import { LIST_PRICES_VARIABLE } from '../../core/contracts/list-prices';
import { fillSlots } from '../../core/contracts/slots';
import { blocks } from '../../core/gates/gate';
import { REJECTIONS_ROOT } from '../../core/storage/layout';
import { answerInTime, loadResource, type ResourceEvent } from '../cloudformation/resource';
import { RejectedGate } from './rejected-gates';
import { type Resource, type ResourceCompletion, respond } from './respond';

const s3 = s3ClientWithIamRetry();
const listPrices = JSON.parse(process.env[LIST_PRICES_VARIABLE] ?? '{}');

export function handler(event: ResourceEvent, context: Context): Promise<void> {
  return answerInTime(event, context, (reply, deadline) => respond(event, reply, deadline, () => load(event)));
}

async function load(event: ResourceEvent): Promise<Resource> {
  const resource = await loadResource<CompletionSpec>(event, s3);
  const spec = fillSlots(resource.spec, resource.values);
  const { properties, ...settings } = spec;
  return {
    store: new S3Store(s3, event.ResourceProperties.Bucket),
    name: spec.name,
    sensitive: spec.sensitive,
    // CloudFormation does not keep the order of a map's keys.
    identity: [settings, Object.entries(properties).sort()],
    prepare: () => completionOf(event, spec),
  };
}

function completionOf(event: ResourceEvent, spec: CompletionSpec): ResourceCompletion {
  const { Bucket, RejectionsBucket } = event.ResourceProperties;
  const completion = { spec, listPrices };
  if (event.RequestType !== 'Create') return completion;

  const rejected = RejectionsBucket && new RejectedGate(new S3Store(s3, RejectionsBucket, REJECTIONS_ROOT), spec);
  return {
    ...completion,
    async beforeBuying(request, key) {
      if (rejected) await rejected.refuseToAskAgain(key);
      return request;
    },
    async onFailure(result, reason) {
      if (rejected && blocks(result.verdict) && (await rejected.record(result, reason))) return undefined;
      return (
        '. If this deploy made that bucket, the rollback leaves it outside the stack and the next deploy asks again; to prevent that, call ' +
        `ChatCompletion.configure(this, { bucket: Bucket.fromBucketName(this, 'Answers', '${Bucket}') }).`
      );
    },
  };
}

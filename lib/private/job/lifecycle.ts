import { Duration } from 'aws-cdk-lib';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { INBOX_PREFIX } from '../../../core/contracts/start-input';
import { JOB_KEYS, RUNS_PREFIX } from '../../../core/storage/layout';

/** Housekeeping enforces the retention. These rules still enforce it after the stack is deleted. */
export function expireAfter(retention: Duration, bucket: s3.Bucket, root: string): void {
  const expiration = Duration.days(Math.ceil(retention.toDays({ integral: false })));
  for (const prefix of [RUNS_PREFIX, INBOX_PREFIX, JOB_KEYS.results, JOB_KEYS.reports])
    bucket.addLifecycleRule({ prefix: root + prefix, expiration });
}

import { S3Store, s3Client } from '../../core/aws/s3-store';
import { JobFiles } from '../../core/storage/job-files';

// Each job has a function of its own, which is told only where the job keeps its files.
export const { BUCKET = '', ROOT = '', METRICS_NAME = '' } = process.env;

export const s3 = s3Client();
export const store = new S3Store(s3, BUCKET, ROOT);
export const job = new JobFiles(store);
export const dimensions = { Job: METRICS_NAME };

/** How much of an invocation a step may use. */
export interface Clock {
  /** When to be done, in epoch milliseconds, with time left to store the work. */
  readonly deadline: number;
  /** Whether to store the work so far and hand over to the next invocation. */
  shouldPause(): boolean;
}

export function clockFor(remainingMs: number): Clock {
  const end = Date.now() + remainingMs;
  return {
    deadline: end - Math.min(20_000, remainingMs / 6),
    shouldPause: () => Date.now() > end - Math.min(120_000, remainingMs / 2),
  };
}

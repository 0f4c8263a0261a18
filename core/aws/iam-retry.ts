import type { S3Client } from '@aws-sdk/client-s3';
import pRetry from 'p-retry';
import type { SecretReader } from '../providers/auth/ports';
import { s3Client } from './s3-store';
import { readSecret } from './secrets';

export const readSecretWithIamRetry: SecretReader = (reference) => withIamRetry(() => readSecret(reference));

export function s3ClientWithIamRetry(): S3Client {
  const client = s3Client();
  client.middlewareStack.add((next) => (args) => withIamRetry(() => next(args)), { step: 'initialize' });
  return client;
}

/** CloudFormation can invoke a handler seconds after granting it a right, before IAM has spread the grant. */
export function withIamRetry<Result>(action: () => Promise<Result>): Promise<Result> {
  return pRetry(action, {
    retries: 4,
    shouldRetry: ({ error }) => ((error.cause ?? error) as Error).name.startsWith('AccessDenied'),
  });
}

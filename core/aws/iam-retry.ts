import { setTimeout as sleep } from 'node:timers/promises';
import type { S3Client } from '@aws-sdk/client-s3';
import type { SecretReader } from '../providers/auth/ports';
import { s3Client } from './s3-store';
import { readSecret } from './secrets';

// CloudFormation can invoke a handler seconds after granting it a right, before IAM has spread the grant.
const WAITS_MS = [1000, 2000, 4000, 8000];

export const readSecretWithIamRetry: SecretReader = (reference) => withIamRetry(() => readSecret(reference));

export function s3ClientWithIamRetry(): S3Client {
  const client = s3Client();
  client.middlewareStack.add((next) => (args) => withIamRetry(() => next(args)), { step: 'initialize' });
  return client;
}

export async function withIamRetry<Result>(action: () => Promise<Result>): Promise<Result> {
  for (const wait of WAITS_MS) {
    try {
      return await action();
    } catch (error) {
      const { name } = ((error as Error).cause ?? error) as Error;
      if (!name.startsWith('AccessDenied')) throw error;
      await sleep(wait);
    }
  }
  return action();
}

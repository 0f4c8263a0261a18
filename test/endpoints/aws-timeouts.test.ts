import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { announce } from '../../core/aws/events';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import { readSecret } from '../../core/aws/secrets';
import { describeStack } from '../../core/aws/stacks';
import { assumeRole } from '../../core/providers/auth/sts';
import { AWS_TIMEOUTS } from '../../core/providers/http/aws-timeouts';
import { serve } from '../support/http';

test('a call to a service that never answers ends with an error', async () => {
  const silent = await serve(() => {});
  jest.replaceProperty(AWS_TIMEOUTS, 'socketTimeout', 50);
  jest.replaceProperty(process, 'env', { ...process.env, AWS_ENDPOINT_URL: silent.url });
  const keys = { accessKeyId: 'test', secretAccessKey: 'test' };
  const outcomes = await Promise.allSettled([
    announce({ execution: 'run' }, true),
    describeStack('Shop'),
    readSecret({ id: 'openai' }),
    new S3Store(s3Client(), 'answers').read('job.json'),
    assumeRole({ arn: 'arn:aws:iam::123456789012:role/Models' }, 'us-east-1', keys),
  ]);
  jest.restoreAllMocks();
  silent.close();
  expect(outcomes.map(({ reason }: any) => reason.failure?.detail ?? reason.message)).toEqual(
    outcomes.map(() => expect.stringContaining('timed out')),
  );
});

test('every AWS client in the product is given those timeouts', () => {
  const MAKES_CLIENT = /(new (?!Model)\w+Client|fromTemporaryCredentials|defaultProvider)\(([^()]|\([^()]*\))*/g;
  const clients = ['cli', 'core', 'lambda']
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) => {
      const source = readFileSync(path, 'utf8');
      const holders = ['CLIENT_CONFIG', 'AWS_TIMEOUTS'];
      const hasTimeouts = (code) => holders.some((name) => new RegExp(`\\b${name}\\b`).test(code));
      for (const [, name, value] of source.matchAll(/const (\w+) =([^;]*)/g))
        if (hasTimeouts(value)) holders.push(name);
      return [...source.matchAll(MAKES_CLIENT)].map(([call]) => ({ path, call, isFine: hasTimeouts(call) }));
    });
  expect(clients.length).toBeGreaterThan(10);
  expect(clients.filter(({ isFine }) => !isFine)).toEqual([]);
});

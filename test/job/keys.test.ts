import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Delivery } from 'cdk-chat-completions';
import { noDataset, useJobs } from '../support/jobs';
import { API_KEY } from '../support/world';

const jobs = useJobs();
const { world } = jobs;

test.each([
  [['alias/secrets', 'alias/other'], 'SUCCEEDED'],
  [['alias/other'], 'FAILED'],
])('under an alias that was imported by name, with a key that has %j, the run has %s', async (aliases, status) => {
  const { aws } = world.cloud;
  aws.secrets.set('openai', { value: API_KEY, key: 'arn:aws:kms:us-east-1:123456789012:key/1234', aliases });
  await jobs.deploy((stack) => ({
    ...noDataset(),
    endpoint: world.endpoint(stack, { secretEncryptionKey: Alias.fromAliasName(stack, 'Alias', 'alias/secrets') }),
  }));
  expect((await jobs.run()).status).toBe(status);
  const denied = aws.calls.splice(0).filter(({ allowed }) => !allowed);
  expect([...new Set(denied.map(({ action }) => action))]).toEqual(status === 'FAILED' ? ['kms:Decrypt'] : []);
});

test.each([
  ['a key', (key) => key],
  ['an alias', (key) => key.addAlias('alias/answers')],
])('a job stores, logs and publishes under %s', async (_, given) => {
  await jobs.deploy((stack) => {
    const key = new Key(stack, 'Key');
    const deliverTo = [Delivery.toTopic(new Topic(stack, 'News', { masterKey: key }))];
    return { ...noDataset(), encryptionKey: given(key), deliverTo };
  });
  expect((await jobs.run()).status).toBe('SUCCEEDED');
  expect(world.cloud.services.messages).toMatchObject([{ Message: 'Re: Hi' }]);
});

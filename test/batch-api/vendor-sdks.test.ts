import {
  BedrockClient,
  CreateModelInvocationJobCommand,
  GetModelInvocationJobCommand,
  ListModelInvocationJobsCommand,
  StopModelInvocationJobCommand,
} from '@aws-sdk/client-bedrock';
import OpenAI, { AzureOpenAI, toFile } from 'openai';
import { batchConnection, batchServiceFor } from '../../core/engine/batches/service';
import type { Submission } from '../../core/providers/batch-apis/service';
import { BEDROCK_BASE_URL } from '../../core/providers/endpoints/endpoint';
import { numbered, useBatch } from '../support/batch';
import { startCli } from '../support/cli';
import { FakeAws } from '../support/cloud/fake-aws';
import { addFakeBedrock, NOVA } from './fake-bedrock';
import { startFakeOpenAi } from './fake-openai';

// Each test makes the same calls twice: first through us, then through the vendor's own SDK.

const shapeOf = ({ method, path, headers, body }) => ({
  method,
  path,
  body,
  key: [headers.authorization?.replace(/, SignedHeaders.*/, ''), headers['api-key']],
  type: body && headers['content-type'].replace(/; boundary=.*/, ''),
});

test.each([
  ['OpenAI', { server: 'openai', path: '/v1' }, (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'key' })],
  [
    'Azure',
    { server: 'azure', path: '', deployment: 'live', apiVersion: '2024-10-21' },
    // Given a deployment, the SDK would create batches under it, though they belong to the resource.
    (endpoint) => new AzureOpenAI({ endpoint, apiKey: 'key', apiVersion: '2024-10-21' }),
  ],
])("%s's files and batches are asked as the openai package asks them", async (name, { path, ...spec }, sdkAt) => {
  const [own, theirs] = [await startFakeOpenAi(), await startFakeOpenAi()];
  const endpoint: any = { ...spec, protocol: 'chat', baseUrl: own.url + path, apiKey: { id: 'key' } };
  const connection = batchConnection(endpoint, async () => 'key');
  const service = await batchServiceFor(endpoint, {}, connection);
  const lines = Buffer.from(JSON.stringify(service.line('00000000000', { model: 'm', messages: ['“Hi”'] })));
  const batch: Submission = { name: 'ours', model: 'm', startedAt: Date.now() };
  try {
    batch.file = await service.upload(batch, lines);
    await service.findUpload(batch);
    batch.id = (await service.create(batch)) ?? (await service.create(batch));
    await service.find(batch);
    await service.status(batch);
    await service.cancel(batch);
    for await (const _ of service.results(batch.file));
    await service.removeFiles(batch, []);

    const { files, batches } = sdkAt(theirs.url);
    const file = await files.create({ purpose: 'batch', file: await toFile(lines, 'ours.jsonl') });
    await files.list({ purpose: 'batch' });
    if (name === 'Azure') await files.waitForProcessing(file.id, { pollInterval: 1 });
    const { id } = await batches.create({
      input_file_id: file.id,
      endpoint: (name === 'Azure' ? '/chat/completions' : '/v1/chat/completions') as any,
      completion_window: '24h',
      metadata: { name: 'ours' },
    });
    await batches.list({ limit: 100 });
    await batches.retrieve(id);
    await batches.cancel(id);
    await files.content(file.id);
    await files.delete(file.id);
    expect(own.requests.map(shapeOf)).toEqual(theirs.requests.map(shapeOf));
  } finally {
    await Promise.all([connection.close(), own.close(), theirs.close()]);
  }
});

describe('Bedrock', () => {
  const desk = useBatch();
  const roleArn = 'arn:aws:iam::123456789012:role/test';
  let aws: FakeAws;
  beforeEach(async () => {
    aws = await FakeAws.start();
  });
  afterEach(() => {
    jest.restoreAllMocks();
    aws.close();
  });

  test('jobs are asked as @aws-sdk/client-bedrock asks them', async () => {
    const fake = Object.assign(addFakeBedrock(aws), { onPoll: () => {} });
    jest.replaceProperty(process, 'env', { ...process.env, AWS_ENDPOINT_URL: aws.url });
    const endpoint: any = { protocol: 'converse', server: 'bedrock', baseUrl: BEDROCK_BASE_URL };
    const connection = batchConnection(endpoint, async () => '');
    const service = await batchServiceFor(endpoint, { serviceRole: roleArn, location: 's3://b/p' }, connection);
    const batch: Submission = { name: 'ours', model: NOVA, startedAt: Date.now() };
    batch.file = await service.upload(batch, Buffer.from(''));
    batch.id = await service.create(batch);
    await service.find(batch);
    await service.status(batch);
    await service.cancel(batch);
    await connection.close();
    const own = fake.requests.splice(0);

    const sdk = new BedrockClient();
    await sdk.send(
      new CreateModelInvocationJobCommand({
        jobName: 'ours',
        clientRequestToken: 'ours',
        roleArn,
        modelId: NOVA,
        modelInvocationType: 'Converse',
        inputDataConfig: { s3InputDataConfig: { s3InputFormat: 'JSONL', s3Uri: 's3://b/p/ours/input/rows.jsonl' } },
        outputDataConfig: { s3OutputDataConfig: { s3Uri: 's3://b/p/ours/output/' } },
        timeoutDurationInHours: 24,
      }),
    );
    await sdk.send(new ListModelInvocationJobsCommand({ nameContains: 'ours' }));
    await sdk.send(new GetModelInvocationJobCommand({ jobIdentifier: batch.id }));
    await sdk.send(new StopModelInvocationJobCommand({ jobIdentifier: batch.id }));
    sdk.destroy();
    expect(own.map(shapeOf)).toEqual(fake.requests.map(shapeOf));
  });

  test("takes its role and place from batch's flags, and a record's error fails only its row", async () => {
    const fake = addFakeBedrock(aws);
    const { answer } = fake;
    const error = { errorCode: 400, errorMessage: 'Malformed' };
    fake.answer = (input) => (JSON.stringify(input).includes('"row 7"') ? { error } : answer(input));
    desk.rows(numbered(100));
    const args = `batch in.csv --properties p.json --out out.jsonl --json --server bedrock --model ${NOVA} --batch-api`;
    const { json } = await startCli([...args.split(' '), '--batch-role', roleArn, '--batch-location', 's3://b/p/'], {
      cwd: desk.folder,
      env: { AWS_ENDPOINT_URL: aws.url },
    }).finished;
    expect(json).toMatchObject({ batchApi: { answered: 99 }, failed: 1, detail: expect.stringContaining('Malformed') });
    expect(aws.s3.under('b/')).toEqual([]);
  });
});

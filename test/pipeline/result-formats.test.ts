import { buffer } from 'node:stream/consumers';
import { Artifact } from 'aws-cdk-lib/aws-codepipeline';
import { ResultFormat } from 'cdk-chat-completions';
import { fromBufferPromise } from 'yauzl';
import { newStack } from '../support/world';
import { addPipeline, usePipelines, withRows } from './support';

const pipelines = usePipelines();
const { world } = pipelines;

test.each([
  [ResultFormat.PARQUET, 'parquet'],
  [ResultFormat.CSV_GZ, 'csv.gz'],
])('%s results reach the artifact byte for byte', async (resultFormat, extension) => {
  const stack = newStack();
  const job = pipelines.addJob(stack, '{{ text }}', { ...withRows, resultFormat });
  addPipeline(stack, job, ({ code }) => ({ dataset: code.atPath('a.csv'), output: new Artifact('Results') }));
  await pipelines.deployStacks(stack);
  await pipelines.artifact({ 'a.csv': 'text\na' });
  expect((await pipelines.run()).status).toBe('Succeeded');

  const { objects } = world.cloud.aws.s3;
  const zip = await fromBufferPromise(objects.get(world.cloud.codePipeline.addressOf('Results')).body);
  const files = {};
  for await (const entry of zip.eachEntry())
    files[entry.fileName] = await buffer(await zip.openReadStreamPromise(entry));
  const [, stored] = [...objects].find(([key]) => key.endsWith(`part-000000.${extension}`));
  expect(files[`results/part-000000.${extension}`]).toEqual(stored.body);
});

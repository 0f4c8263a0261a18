import { Budget, Dataset, DatasetFormat } from 'cdk-chat-completions';
import { imageOf, png } from '../support/media';
import { usePipelines } from './support';

const pipelines = usePipelines();

test("a pipeline's folder is read with the job's options, and its files can be attached", async () => {
  const dataset = Dataset.fromPipeline({ format: DatasetFormat.JSON_ARRAY, records: 'cases' });
  await pipelines.deploy('{{ photo | attach }}', {
    job: { dataset, budget: Budget.unlimited() },
    action: ({ code }) => ({ dataset: code.atPath('tests/') }),
  });
  await pipelines.artifact({ 'tests/all.json': '{"cases":[{"photo":"imgs/a.png"}]}', 'tests/imgs/a.png': png('a') });
  expect((await pipelines.run()).status).toBe('Succeeded');
  expect(pipelines.asked()).toEqual([[imageOf(png('a'))]]);
});

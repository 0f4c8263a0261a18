import { join } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { CompletionJob, JobInput, ResultFormat } from 'cdk-chat-completions';
import { echo, jsonLines, numbered, promptOf } from '../support/batch';
import { says } from '../support/fake-model';
import { useJobs } from '../support/jobs';
import { rowsIn } from '../support/results';
import { scratchFolder } from '../support/scratch';
import { asking } from '../support/world';

const jobs = useJobs();
const { world } = jobs;

async function fetched(name, ...flags) {
  const path = join(scratchFolder(), name);
  expect(await jobs.cli('results', 'Shop', 'Triage', '--out', path, ...flags)).toMatchObject({ status: 0 });
  return rowsIn(path);
}

test.each([
  [ResultFormat.PARQUET, 'parquet'],
  [ResultFormat.FLAT_GZ, 'jsonl.gz'],
  [ResultFormat.OPENAI_GZ, 'jsonl.gz'],
  [ResultFormat.CSV_GZ, 'csv.gz'],
])('%s results can be read by another job, and fetched', async (resultFormat, extension) => {
  await jobs.deploy({ resultFormat, carry: ['text'] }, (triage, stack) => {
    new CompletionJob(stack, 'Digest', {
      endpoint: world.endpoint(stack),
      properties: asking('{% for row in night.rows %}{{ row.text }} {{ row.status }};{% endfor %}'),
      inputs: { night: JobInput.latestResultsOf(triage) },
    });
  });
  jobs.rows(['a', 'b']);
  const { output } = await jobs.run();
  expect(world.cloud.aws.s3.under(output.results)).toEqual([expect.stringContaining(`/part-000000.${extension}`)]);
  expect((await jobs.run({}, 'Digest')).output.answer.content).toBe('Re: a succeeded;b succeeded;');
  expect(await fetched(`a.${extension}`)).toMatchObject([{ text: 'a' }, { text: 'b' }]);
  expect((await jobs.cli('results', 'Shop', 'Triage')).stdout).toContain('Re: b');
});

test('results --out converts results and failed rows, and leaves a flat .jsonl flat', async () => {
  await jobs.deploy();
  world.model.reply((request) =>
    promptOf(request) === 'b' ? says(null, { message: { refusal: 'No' } }) : echo(request),
  );
  jobs.rows(['a', 'b']);
  await jobs.run();
  const run = ['--run', jobs.finished()[0].run];
  for (const name of ['a.jsonl', 'a.csv.gz', 'a.parquet'])
    expect(await fetched(name, ...run)).toMatchObject([{ id: '1', content: 'Re: a' }, { status: 'failed' }]);
  expect((await fetched('a.openai.jsonl', ...run))[0].response.body.choices[0].message.content).toBe('Re: a');
  expect(await fetched('a.csv', '--failed', ...run)).toMatchObject([{ id: '2', text: 'b', error_code: 'refused' }]);
});

test.each([
  [ResultFormat.CSV_GZ, 'a.csv'],
  [ResultFormat.PARQUET, 'a.parquet'],
])('several parts of %s are fetched as one file', async (resultFormat, name) => {
  await jobs.deploy({ resultFormat });
  jobs.rows(numbered(2));
  const { output } = await jobs.run();
  const { s3 } = world.cloud.aws;
  const [key] = s3.under(output.results);
  s3.put(key.replace('000000', '000001'), s3.objects.get(key).body);
  const ids = (await fetched(name)).map((row) => row.id);
  // Text parts are joined, while Parquet is written anew from the run's rows.
  expect(ids).toEqual(name === 'a.csv' ? ['1', '2', '1', '2'] : ['1', '2']);
});

test('a run that has lost its working files is fetched as it is, and not converted', async () => {
  await jobs.deploy({ reuseWindow: Duration.seconds(0) });
  for (const text of ['a', 'b', 'c']) {
    jobs.rows([text]);
    await jobs.run();
  }
  const run = ['--run', jobs.finished()[0].run];
  expect(jsonLines((await jobs.cli('results', 'Shop', ...run)).stdout)).toMatchObject([{ content: 'Re: a' }]);
  expect(await fetched('a.jsonl.gz', ...run)).toMatchObject([{ content: 'Re: a' }]);
  expect((await jobs.cli('results', 'Shop', ...run, '--out', 'a.csv')).stderr).toMatch(/can no longer be converted/);
});

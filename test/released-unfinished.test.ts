// Runs that release 0.1.0 left unfinished. Like the rest of test/fixtures/v1, they are never made again.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Budget, ModelServer, Tolerance } from 'cdk-chat-completions';
import { startFakeOpenAi } from './batch-api/fake-openai';
import { numbered, useBatch } from './support/batch';
import { useJobs } from './support/jobs';

const FIXTURES = join(__dirname, 'fixtures/v1');
const jobs = useJobs();
const desk = useBatch();
const { world } = jobs;

/** Puts a fixture's objects in the job's bucket, with `url` for the model that the run had. */
function restore(name, url) {
  const fixture = JSON.parse(readFileSync(join(FIXTURES, name), 'utf8'));
  const [bucket] = jobs.outputs.TriageLatest.split('jobs/');
  for (const [key, body] of Object.entries<string>(fixture.objects))
    world.cloud.aws.s3.put(bucket + key, Buffer.from(body.replaceAll(fixture.url, url), 'latin1'));
  return { ...fixture, run: /runs\/([^/]+)/.exec(Object.keys(fixture.objects).join())?.[1] };
}

test("a job's run that was killed resumes, and its ceiling counts as spent", async () => {
  await jobs.deploy({ budget: Budget.tokens(10_000), tolerance: Tolerance.rows(1) });
  const { run } = restore('killed-job.json', world.model.baseUrl);
  const { output } = await jobs.run({ resume: run });
  expect(jobs.asked().sort()).toEqual(['bad', 'hangs']);
  expect(jobs.results().map((row) => row.content ?? row.error)).toEqual([
    'Re: a',
    'Re: bad',
    expect.stringContaining('a.csv, line 4'),
    'Re: hangs',
  ]);
  expect(output.counted.tokens).toBeGreaterThan(150);
});

test('a batch that was left open gives its answers', async () => {
  const provider = await startFakeOpenAi();
  const baseUrl = `${provider.url}/v1`;
  await jobs.deploy((stack) => ({
    endpoint: world.endpoint(stack, { baseUrl, server: ModelServer.OPENAI }),
    budget: Budget.usd(1),
    batchApi: {},
  }));
  const { run, batch } = restore('open-batch.json', baseUrl);
  provider.batches.push(batch);
  await jobs.run({ resume: run }).finally(provider.close);
  expect([jobs.contents(), provider.batches.length, provider.live]).toEqual([['Re: a', 'Re: b'], 1, []]);
});

test('a command that ran out of budget goes on under that budget', async () => {
  cpSync(join(FIXTURES, 'over-budget-state'), join(desk.folder, '.chat-completions'), { recursive: true });
  desk.rows(numbered(10));
  const { json } = await desk.run('--base-url', 'http://127.0.0.1:9/v1', '--budget-tokens', '220');
  expect(json).toMatchObject({ status: 'over_budget', reused: 5, counted: { tokens: 85 } });
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  Budget,
  CompletionJob,
  Dataset,
  Delivery,
  JobInput,
  ModelServer,
  ResultFormat,
  Tolerance,
} from 'cdk-chat-completions';
import { startFakeOpenAi } from '../batch-api/fake-openai';
import { classify, formatOf, PROPERTIES, tickets as packable, rowsIn, SCHEMA } from '../savings/support';
import { numbered, promptOf, until } from '../support/batch';
import { AwsError } from '../support/cloud/aws-error';
import { says } from '../support/fake-model';
import { noDataset, tickets, useJobs } from '../support/jobs';
import { releasedStack } from '../support/released-app';
import { scratchFolder } from '../support/scratch';
import { asking } from '../support/world';
import { textOf } from './stored-text';
import { labels, perTeam, queueOf, TICKETS, TRIAGE, useChain } from './support';

const jobs = useJobs();
const { world } = jobs;
const chain = useChain(jobs);
const MARK = 'zq7mark';
const MARKED = `id-${MARK},billing 4 ${MARK}`;
const forget = (...args) => jobs.cli('forget', 'Shop', '--json', ...args);
const forgetMarked = (...args) => forget('--id', `id-${MARK}`, ...args);
const stored = () => new Map([...world.cloud.aws.s3.objects].filter(([key]) => key.includes('/jobs/')));
const fixture = (name) => JSON.parse(readFileSync(join(__dirname, '../fixtures/v1', name), 'utf8'));

async function holding(text = MARK) {
  const keys: string[] = [];
  for (const [key, { body }] of stored()) if ((await textOf(key, body)).includes(text)) keys.push(key);
  return keys;
}

/** Triage, then groups, then a row for each group, and a digest that reads all of Triage. */
function deployChain(props = {}) {
  const shared = { reportShowsText: true, ...props };
  return jobs.deploy({ ...TRIAGE, ...shared, tolerance: Tolerance.rows(1) }, (triage, stack) => {
    const endpoint = world.endpoint(stack);
    const teams = perTeam(triage, endpoint, shared);
    perTeam(
      teams,
      endpoint,
      { ...shared, properties: asking('Shorten {{ content }}'), dataset: Dataset.fromResultsOf(teams) },
      'Short',
    );
    const inputs = { night: JobInput.latestResultsOf(triage) };
    perTeam(triage, endpoint, { ...shared, ...noDataset('{{ night.rows | json }}'), inputs }, 'Digest');
  });
}

test('a row leaves every run of a chain, and every other answer is reused', async () => {
  await deployChain();
  for (const rows of [
    [...TICKETS, MARKED],
    [MARKED.replace('4 ', '4 bad '), ...TICKETS],
    [MARKED, ...TICKETS],
  ]) {
    chain.tickets(rows);
    await chain.run();
  }
  const [before, addresses] = [stored(), (await holding()).map((key) => `s3://${key}`)];
  expect(addresses.length).toBeGreaterThan(40);
  const { json: planned } = await forgetMarked('--dry-run');
  expect(planned.objects).toEqual(expect.arrayContaining(addresses));
  expect(stored()).toEqual(before);

  const { json, status } = await forgetMarked();
  expect([status, await holding()]).toEqual([0, []]);
  expect(json).toMatchObject({ objects: planned.objects, notFound: [] });
  expect(json.unreachable.join()).toMatch(/dataset itself.*delivered.*provider.*older versions/);
  expect((await forgetMarked()).json).toMatchObject({ objects: [], notFound: [`id-${MARK}`] });

  const { run } = chain.runsOf('Triage')[0];
  const converted = await jobs.cli('results', 'Shop', 'Triage', '--run', run, '--out', join(scratchFolder(), 'a.csv'));
  expect([converted.status, jobs.results(chain.runsOf('Triage')[0]).map(({ id }) => id)]).toEqual([
    0,
    ['t1', 't2', 't3', 't4'],
  ]);
  chain.tickets(TICKETS);
  world.model.requests.length = 0;
  await chain.run();
  // The second night had this group without the row. Only the digest asks afresh.
  expect(jobs.asked()).toEqual([expect.stringMatching(/^\[/)]);
});

test.each([ResultFormat.CSV_GZ, ResultFormat.OPENAI, ResultFormat.PARQUET])(
  'results and failed rows in %s lose the row and nothing else',
  async (resultFormat) => {
    await jobs.deploy({ ...TRIAGE, resultFormat, tolerance: Tolerance.rows(2) });
    const others = ['t1,"ops 1 two\nlines, ""quoted"""', 't2,ops 1 bad'];
    const resultsOf = async (rows) => {
      chain.tickets(rows);
      await jobs.run({ fresh: true });
      return world.cloud.aws.s3.under(jobs.finished().at(-1).results)[0];
    };
    const [withRow, without] = [
      await resultsOf([`-${MARKED}`, ...others, `b${MARK},ops 1 bad`]),
      await resultsOf(others),
    ];
    const ids = scratchFolder({ 'ids.txt': `-id-${MARK}\r\n\r\nb${MARK}\r\n` });
    expect((await forget('--ids-file', join(ids, 'ids.txt'))).json.notFound).toEqual([]);
    expect(await holding()).toEqual([]);
    const read = (key) => textOf(key, world.cloud.aws.s3.objects.get(key.replace('s3://', '')).body);
    expect(await read(withRow)).toEqual(await read(without));
  },
);

test('after a crash at any write, running it again finishes the work', async () => {
  await deployChain();
  chain.tickets([...TICKETS, MARKED]);
  await chain.run();
  let [crashes, writes] = [0, 0];
  world.cloud.aws.intercept = ({ method, url }) => {
    if (method === 'PUT' && !url.includes('/lock/') && writes++ >= 3) throw new AwsError(403, 'AccessDenied');
  };
  for (; (await forgetMarked()).status !== 0; writes = 0) crashes++;
  expect([crashes > 5, await holding()]).toEqual([true, []]);
}, 120_000);

test('it waits for a run that is under way', async () => {
  await jobs.deploy(TRIAGE);
  chain.tickets([MARKED]);
  world.model.reply((request) => ({ ...labels(request), delayMs: 4000 }));
  const running = jobs.run();
  await until(() => world.model.requests.length > 0);
  expect((await forgetMarked()).stderr).toContain('Waiting for a run of Shop Triage');
  expect([(await running).status, await holding()]).toEqual(['SUCCEEDED', []]);
});

test('a run resumes without the row, and an inbox, a large message and a refused dataset lose it too', async () => {
  const deploy = (budget) =>
    jobs.deploy((stack) => ({ ...TRIAGE, budget, deliverTo: [Delivery.toQueue(queueOf(stack))] }));
  await deploy(Budget.unlimited());
  chain.tickets([MARKED + 'x'.repeat(100_000)]);
  await jobs.run();
  chain.tickets([MARKED, MARKED]);
  await jobs.run();
  await deploy(Budget.tokens(1));
  chain.tickets([MARKED, ...TICKETS]);
  await jobs.run();
  const root = jobs.outputs.TriageLatest.replace('latest.json', '');
  world.cloud.aws.s3.put(`${root}inbox/mine/a.csv`, `id,body\n${MARKED}`);
  world.cloud.aws.s3.put(`${root}inbox/mine/b.csv`, 'id,body\nt9,other');
  expect((await holding()).join()).toMatch(/reports\/[^/]+\/rows\//);

  await forgetMarked();
  expect([await holding(), world.cloud.aws.s3.under(`${root}inbox/`).length]).toEqual([[], 1]);
  await deploy(Budget.unlimited());
  expect((await jobs.run({ resume: jobs.finished().at(-1).run })).status).toBe('SUCCEEDED');
  expect([jobs.results().map(({ id }) => id), await holding()]).toEqual([['t1', 't2', 't3', 't4'], []]);
});

test('with jobs that are not chained, one must be named, and the other keeps its row of that id', async () => {
  await jobs.deploy(TRIAGE, (job, stack) =>
    perTeam(job, world.endpoint(stack), { ...noDataset(), runAfter: undefined }),
  );
  await jobs.run({}, 'PerTeam');
  expect((await forget('--id', '1')).stderr).toContain('Name the job whose rows these are');
  expect((await forget('Triage', '--id', '1')).json.objects).toEqual([]);
});

test.each([`id-${MARK}`, '1'])('the row %s also goes from the runs that numbered it, and no other row', async (id) => {
  const deploy = (props) => jobs.deploy({ ...TRIAGE, ...props }, (job, stack) => perTeam(job, world.endpoint(stack)));
  chain.tickets(['2,ops 4 down', `${id},billing 4 ${MARK}`]);
  for (const props of [{ idColumn: '' }, {}]) {
    await deploy(props);
    await chain.run();
  }
  expect([(await forget('--id', id)).status, await holding()]).toEqual([0, []]);
  expect((await forget('--id', id)).json.objects).toEqual([]);
  const left = jobs.finished().map((run) => jobs.results(run).map((row) => row.id));
  expect(left).toEqual([['1'], ['ops'], ['2'], ['ops']]);
});

test("a job's own row is not taken for the row of that id in its variable", async () => {
  await jobs.deploy({}, (triage, stack) => {
    new CompletionJob(stack, 'Second', {
      endpoint: world.endpoint(stack),
      properties: asking('{{ text }} of {{ ref.rows | size }}', { MaxTokens: 20 }),
      dataset: Dataset.fromBucket(tickets(stack), 'other/'),
      inputs: { ref: JobInput.latestResultsOf(triage) },
      budget: Budget.unlimited(),
    });
  });
  jobs.rows(['a', 'b']);
  jobs.rows(numbered(6), 'other/a.csv');
  await jobs.run();
  await jobs.run({}, 'Second');
  for (let times = 0; times < 2; times++) await forget('Second', '--id', '2');
  world.model.requests.length = 0;
  await jobs.run({}, 'Second');
  expect(jobs.asked()).toEqual(['row 1 of 2']);
});

describe.each([
  ['first', `id-${MARK},ops 1 same`, 't1,ops 1 same'],
  ['second', 't1,ops 1 same', `id-${MARK},ops 1 same`],
])('the %s of two duplicates goes, and its twin keeps or gets its answer', (_, ...rows) => {
  const deploy = (budget) => jobs.deploy({ ...TRIAGE, dedupe: true, budget });

  test.each(['finished', 'resumed'])('in a %s run', async (kind) => {
    chain.tickets(rows);
    await deploy(kind === 'resumed' ? Budget.tokens(1) : Budget.unlimited());
    await jobs.run();
    expect((await forgetMarked()).status).toBe(0);
    if (kind === 'resumed') {
      await deploy(Budget.unlimited());
      await jobs.run({ resume: jobs.finished()[0].run });
    }
    expect([jobs.results(), await holding()]).toMatchObject([[{ id: 't1', gist: 'same' }], []]);
  });
});

test('the replies that were repaired go too', async () => {
  await jobs.deploy({ ...TRIAGE, reportShowsText: true });
  world.model.reply((request) =>
    request.body.messages.length > 1
      ? labels({ body: { messages: request.body.messages.slice(0, 1) } })
      : says(`{"urgency":${JSON.stringify(promptOf(request))}}`),
  );
  chain.tickets([MARKED, ...TICKETS]);
  expect((await jobs.run()).output.repaired).toBe(5);
  expect((await holding()).join()).toContain('/failures/');
  await forgetMarked();
  expect([await holding(), jobs.results().length]).toEqual([[], 4]);
});

test("a run with packs loses the row and its trials' replies, and keeps what its savings say", async () => {
  const answer = { ...SCHEMA, properties: { ...SCHEMA.properties, row: { type: 'integer' } } };
  await jobs.deploy({
    properties: { ...PROPERTIES, ResponseFormat: formatOf({ ...answer, required: ['team', 'row'] }) },
    savings: { agreement: 0.9, pack: true },
    reportShowsText: true,
  });
  // Each answer names its row, so that a copy of it can be found.
  world.model.reply(({ body }) => {
    const [reply, rows] = [classify(body) as any, rowsIn(body)];
    const { message } = reply.choices[0];
    message.content = message.content.replaceAll('{"team"', () => `{"row":${7_000_000 + (rows.shift() ?? 0)},"team"`);
    return { body: reply };
  });
  jobs.rows(packable(1200));
  await jobs.run();
  const { run, savings } = jobs.finished()[0];
  const results = jobs.results();
  const rows = ['plain', 'packed'].map((way) => results.find((row) => row.way === way));
  expect((await holding(`${rows[0].row}`)).join()).toContain('/failures/');

  await forget(...rows.flatMap(({ id }) => ['--id', id]));
  for (const { id, row } of rows) expect([await holding(`:${row},`), await holding(`#${id - 1}#`)]).toEqual([[], []]);
  const summary = jobs.json(jobs.outputs.TriageLatest.replace('latest.json', `reports/${run}/summary.json`));
  expect(summary.savings).toMatchObject({ ...savings, fields: ['team', 'row'] });
  expect((await jobs.run()).output.reused).toBe(1198);
}, 60_000);

test('a run through a Batch API loses the row, and its other answers are reused', async () => {
  const provider = await startFakeOpenAi();
  provider.answer = labels;
  provider.onPoll = (batch) => provider.end(batch);
  const endpoint = (stack) => world.endpoint(stack, { baseUrl: `${provider.url}/v1`, server: ModelServer.OPENAI });
  await jobs.deploy((stack) => ({ ...TRIAGE, endpoint: endpoint(stack), budget: Budget.usd(1), batchApi: {} }));
  try {
    chain.tickets([MARKED, ...TICKETS]);
    expect([(await jobs.run()).output.succeeded, provider.charged.length]).toEqual([5, 5]);
    expect([(await forgetMarked()).status, await holding()]).toEqual([0, []]);
    chain.tickets();
    expect((await jobs.run()).output.reused).toBe(4);
  } finally {
    await provider.close();
  }
});

describe('what release 0.1.0 stored', () => {
  test.each([
    ['with its rows', () => true],
    ['whose rows are gone', (key) => !key.includes('/rows/')],
  ])('a run %s', async (_, isKept) => {
    for (const [key, body] of Object.entries<string>(fixture('bucket.json')))
      if (isKept(key)) world.cloud.aws.s3.put(key, Buffer.from(body, 'latin1'));
    jobs.outputs = ((await world.cloud.deploy(releasedStack())) as any).outputs;
    await forget('--id', '2');
    expect([await holding('first b'), await holding('${1} b')]).toEqual([[], []]);
    // Its place in the results has changed, and its place in the run has not.
    await forget('--id', '3');
    expect(await holding('second a')).toEqual([]);
    world.cloud.aws.s3.put('kept/open/a.csv', 'text\na');
    expect((await jobs.run()).output).toMatchObject({ reused: 1 });
  });

  test("an open batch's answer to the row is not stored", async () => {
    const provider = await startFakeOpenAi();
    const baseUrl = `${provider.url}/v1`;
    const endpoint = (stack) => world.endpoint(stack, { baseUrl, server: ModelServer.OPENAI });
    await jobs.deploy((stack) => ({ endpoint: endpoint(stack), budget: Budget.usd(1), batchApi: {} }));
    const { objects, url, batch } = fixture('open-batch.json');
    for (const [key, body] of Object.entries<string>(objects))
      world.cloud.aws.s3.put(
        jobs.outputs.TriageLatest.split('jobs/')[0] + key,
        Buffer.from(body.replaceAll(url, baseUrl), 'latin1'),
      );
    provider.batches.push(batch);
    expect((await forget('--id', '1')).json.unreachable.join()).toContain('the open batches of Shop Triage');
    await jobs.run({ resume: /runs\/([^/]+)/.exec(Object.keys(objects).join())?.[1] }).finally(provider.close);
    expect([jobs.contents(), await holding('Re: a'), await holding('"content":"a"')]).toEqual([['Re: b'], [], []]);
  });
});

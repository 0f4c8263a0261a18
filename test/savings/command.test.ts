import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ModelEndpoint } from 'cdk-chat-completions';
import { runBatch } from 'cdk-chat-completions/engine';
import { startFakeOpenAi } from '../batch-api/fake-openai';
import { until, useBatch } from '../support/batch';
import { startCli } from '../support/cli';
import { startFakeModel } from '../support/fake-model';
import { useJobs } from '../support/jobs';
import { agreementOf, classify, formatOf, isCheaper, isPlain, PROPERTIES, rowsIn, SCHEMA, tickets } from './support';

const ROWS = 2500;
const PACK = ['--agreement', '95%', '--pack'];
const BOTH = [...PACK, '--cheaper-model', 'gpt-4o-mini'];
const reply = ({ body }) => ({ body: classify(body) });

describe('batch', () => {
  const desk = useBatch();
  beforeEach(() => {
    desk.properties(PROPERTIES);
    desk.rows(tickets(ROWS));
    desk.model.reply(reply);
  });

  test('says what it chose and saved, in the summary and the report', async () => {
    const { stdout, status } = await desk.command(
      'in.csv',
      '--properties',
      'p.json',
      '--out',
      'out.flat.jsonl',
      ...BOTH,
    ).finished;
    expect(status).toBe(0);
    const said = /gpt-4o-mini went first.*100% of a sample got the plain answer.*at least 9\d.*That saved about \$/s;
    expect(stdout).toMatch(said);
    expect(readFileSync(join(desk.folder, /Report +(.*)/.exec(stdout)?.[1] ?? ''), 'utf8')).toMatch(said);
    expect(agreementOf(desk.results())).toBe(1);
  });

  test('after a kill, goes on in the way that was certified, with no new sample', async () => {
    let stalls = true;
    const { child, finished } = desk.start(...PACK, '--concurrency', '4');
    const asked = new Set();
    desk.model.reply((request) => {
      for (const row of rowsIn(request.body)) asked.add(row);
      return stalls && asked.size > ROWS / 2 ? new Promise(() => {}) : reply(request);
    });
    await until(() => asked.size > ROWS / 2);
    child.kill('SIGKILL');
    await finished;
    stalls = false;
    desk.model.requests.length = 0;
    expect((await desk.run(...PACK)).json).toMatchObject({ succeeded: ROWS, savings: { agreement: 1 } });
    expect(desk.model.requests.filter(({ body }) => isPlain(body)).length).toBeLessThan(2);
  });

  test("sends the cheaper model's rows to its own server, without the first one's key", async () => {
    const other = await startFakeModel();
    other.reply(reply);
    const { json } = await desk.run(...BOTH, '--cheaper-base-url', other.baseUrl, '--cheaper-price', '0.1,0.4');
    await other.close();
    expect(json.savings.cheaper).toBeGreaterThan(ROWS / 2);
    expect(desk.model.requests.filter(({ body }) => isCheaper(body))).toEqual([]);
    expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('gives a range in a plan', async () => {
    const { json } = await desk.run(...BOTH, '--plan');
    const [{ savings, likelyUsd }] = Object.values<any>(json.plan ?? json);
    expect(savings.lowUsd / likelyUsd).toBeLessThan(0.2);
    expect(savings.highUsd / likelyUsd).toBeCloseTo(1.045);
    expect(desk.model.requests).toEqual([]);
  });

  const withField = (field) => ({
    ResponseFormat: formatOf({ ...SCHEMA, properties: { why: field }, required: ['why'] }),
  });
  test.each([
    [PACK, withField({ type: 'string' }), /change or remove "?why/],
    [PACK, withField({ type: 'array', items: { type: 'string' } }), /change or remove "?why/],
    [PACK, { ResponseFormat: undefined }, /needs a JSON Schema/],
    [PACK, { User: '{{ text }}' }, /differ only in the text/],
    [[...PACK, '--expect', 'team=billing'], {}, /a gate must judge/],
    [['--pack'], {}, /--agreement 95%/],
    [['--agreement', '95%'], {}, /need a way to save/],
    [['--agreement', '100%', '--pack'], {}, /under 100%/],
    [[...PACK, '--cheaper-model', 'mine'], {}, /none is known for mine.*--cheaper-price/],
  ])('refuses %j with %j before any call', async (flags, properties, message) => {
    desk.properties({ ...PROPERTIES, ...properties });
    const { status, stdout, stderr } = await desk.run(...flags);
    expect([status === 0, stdout + stderr]).toEqual([false, expect.stringMatching(message)]);
    expect(desk.model.requests).toEqual([]);
  });

  test('runBatch takes the same savings, and counts its progress through the samples', async () => {
    const done: number[] = [];
    const { summary } = await runBatch({
      endpoint: { baseUrl: desk.model.baseUrl },
      properties: PROPERTIES,
      rows: tickets(ROWS).map((text) => ({ text })),
      state: desk.folder,
      onProgress: (progress) => done.push(progress.done),
      savings: { agreement: 0.95, pack: true, cheaperModel: 'gpt-4o-mini' },
    });
    expect(summary.savings?.way?.cheaper).toBeDefined();
    expect(done.at(-1)).toBe(ROWS);
  });

  describe('through a Batch API', () => {
    async function viaBatches(...flags) {
      const provider = await startFakeOpenAi();
      provider.answer = reply;
      provider.onPoll = (batch) => provider.end(batch);
      const env = { OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: 'sk-test' };
      const command = [
        'batch',
        'in.csv',
        '--properties',
        'p.json',
        '--out',
        'out.flat.jsonl',
        '--json',
        '--server',
        'openai',
      ];
      const { json } = await startCli([...command, '--batch-api', ...BOTH, ...flags], { cwd: desk.folder, env })
        .finished;
      await provider.close();
      expect(json).toMatchObject({ succeeded: ROWS, calls: provider.charged.length + desk.model.requests.length });
      expect([agreementOf(desk.results()), provider.live]).toEqual([1, []]);
      expect(json.savings.cheaper).toBeGreaterThan(ROWS / 2);
      return provider;
    }

    test.each([[[]], [['--batch-rows', '50']]])('the samples and the packs go in batches, with %j', async (flags) => {
      const { charged } = await viaBatches(...flags);
      expect(charged.length).toBeLessThan(ROWS / 2);
    });

    test('a cheaper model elsewhere is called live, and the rows that go up are batched', async () => {
      const { charged } = await viaBatches('--cheaper-base-url', desk.model.baseUrl, '--cheaper-price', '0.1,0.4');
      expect(charged.filter(({ body }) => isCheaper(body))).toEqual([]);
    });
  });
});

describe('a job', () => {
  const jobs = useJobs();

  test('saves on several lanes, with its cheaper model at another endpoint', async () => {
    jobs.world.model.reply(reply);
    await jobs.deploy((stack) => ({
      properties: PROPERTIES,
      lanes: 2,
      savings: {
        agreement: 0.95,
        pack: true,
        cheaperModel: 'gpt-4o-mini',
        cheaperEndpoint: jobs.world.endpoint(stack),
      },
    }));
    jobs.rows(tickets(ROWS));
    const { output } = await jobs.run();
    expect(output.savings.cheaper).toBeGreaterThan(ROWS / 2);
    expect(agreementOf(jobs.results())).toBe(1);
  });

  test.each([
    [{ savings: { agreement: 95, pack: true } }, /under 100%/],
    [{ savings: { agreement: 0.95, cheaperEndpoint: ModelEndpoint.bedrock() } }, /savings.cheaperModel is empty/],
    [
      { savings: { agreement: 0.95, pack: true }, properties: { ...PROPERTIES, ResponseFormat: undefined } },
      /needs a JSON Schema/,
    ],
  ])('is refused at synth with %#', (props, message) =>
    expect(jobs.deploy({ properties: PROPERTIES, ...props })).rejects.toThrow(message),
  );
});

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SNS } from '@aws-sdk/client-sns';
import { SQS } from '@aws-sdk/client-sqs';
import { Template } from 'aws-cdk-lib/assertions';
import { Budget, CompletionJob, Dataset, ModelEndpoint, ResultFormat } from 'cdk-chat-completions';
import { echo, promptOf, until, useBatch } from '../support/batch';
import { ROOT } from '../support/cli';
import { synthExample } from '../support/examples';
import { says, startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack } from '../support/world';
import { useEmulator } from './support/emulator';
import { succeed } from './support/processes';
import { PYTHON } from './support/tools';

const tableIn = ({ Resources }: any) =>
  Object.values<any>(Resources).find(({ Type }) => Type === 'AWS::Glue::Table').Properties.TableInput;

async function query(table, pattern) {
  const columns = JSON.stringify(table.StorageDescriptor.Columns);
  return JSON.parse(await succeed(PYTHON, ['test/independent/support/query-table.py', pattern, columns]));
}

describe('the nightly-triage example on ministack', () => {
  const emulator = useEmulator();
  const LABELS = { charged: ['billing', 5], parcel: ['shipping', 1], invoice: ['billing', 3], log: ['accounts', 4] };
  let model;
  let template;
  let outputs;
  let s3: S3;
  let sqs: SQS;
  let queues: { emergencies: string; inbox: string };

  beforeAll(async () => {
    model = await startFakeModel();
    model.reply((request) => {
      if (!request.body.response_format) return echo(request);
      const [, [team, urgency] = []] = Object.entries(LABELS).find(([word]) => promptOf(request).includes(word)) ?? [];
      return says(JSON.stringify({ team, urgency }));
    });
    const { assembly } = await synthExample('nightly-triage', { baseUrl: model.baseUrl });
    template = JSON.parse(readFileSync(join(assembly, 'Support.template.json'), 'utf8'));
    expect(JSON.stringify(template)).not.toContain('api.openai.com');

    const config = emulator.clientConfig();
    const sns = new SNS(config);
    [s3, sqs] = [new S3(config), new SQS({ ...config, useQueueUrlAsEndpoint: false })];
    await new SecretsManager(config).createSecret({ Name: 'openai', SecretString: 'sk-stored' });
    outputs = await emulator.deploy(assembly);

    const { QueueUrl: inbox = '' } = await sqs.createQueue({ QueueName: 'inbox' });
    const { Attributes } = await sqs.getQueueAttributes({ QueueUrl: inbox, AttributeNames: ['QueueArn'] });
    const { TopicArn } = (await sns.listTopics()).Topics?.[0] ?? {};
    await sns.subscribe({ TopicArn, Protocol: 'sqs', Endpoint: Attributes?.QueueArn });
    queues = { inbox, emergencies: (await sqs.listQueues()).QueueUrls?.find((url) => /Emergencies/.test(url)) ?? '' };
  });
  afterAll(() => model.close());

  const bucketNames = async () => ((await s3.listBuckets()).Buckets ?? []).map(({ Name = '' }) => Name);

  /** Runs a night on these tickets, and waits for the summaries too. */
  async function night(Body, number) {
    const Bucket = (await bucketNames()).find((name) => /tickets/.test(name));
    await s3.putObject({ Bucket, Key: 'open/tickets.csv', Body });
    expect((await emulator.cli('start', 'Support', 'Triage', '--follow')).status).toBe(0);
    await until(async () => {
      const { runs } = (await emulator.cli('status', 'Support', 'PerTeam', '--json')).json;
      return runs.filter(({ status }) => status === 'succeeded').length === number;
    });
  }

  async function received(QueueUrl) {
    const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 3600 });
    return Messages.map(({ Body = '' }) => JSON.parse(Body));
  }

  async function storedObjects() {
    const objects: [string, string][] = [];
    for (const Bucket of await bucketNames()) {
      for (const { Key = '' } of (await s3.listObjectsV2({ Bucket, Prefix: 'jobs/' })).Contents ?? [])
        objects.push([
          `s3://${Bucket}/${Key}`,
          (await (await s3.getObject({ Bucket, Key })).Body?.transformToString()) ?? '',
        ]);
    }
    return objects;
  }

  const TICKETS = readFileSync(join(ROOT, 'examples/nightly-triage/tickets.csv'), 'utf8');

  test('a night labels the tickets, queues the emergency and tells each team', async () => {
    await night(TICKETS, 1);
    expect(await received(queues.emergencies)).toMatchObject([{ row: { id: 'T1', team: 'billing', urgency: 5 } }]);
    expect(await received(queues.inbox)).toMatchObject([
      { Subject: expect.stringMatching(/^Tickets for billing, \d/), Message: expect.stringMatching(/T1: .*\nT3: /) },
      { Subject: expect.stringMatching(/^Tickets for accounts/), Message: expect.stringContaining('T4: ') },
    ]);
    expect(model.requests).toHaveLength(6);
  });

  test("DuckDB reads the results at the table's location with the table's columns", async () => {
    const folder = scratchFolder();
    for (const [address, text] of await storedObjects()) {
      if (!address.startsWith(`${outputs.TriageResults}day=`)) continue;
      const path = join(folder, address.slice(outputs.TriageResults.length));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
    const { declared, found, rows } = await query(tableIn(template), join(folder, 'day=*/*/*.jsonl'));
    expect(Object.keys(found)).toEqual(Object.keys(declared));
    expect(rows.map(({ urgency }) => urgency)).toEqual([5, 1, 3, 4]);
  });

  test('forget erases a ticket from both jobs, and the next night buys only its team again', async () => {
    expect((await emulator.cli('forget', 'Support', '--id', 'T3')).status).toBe(0);
    expect((await storedObjects()).filter(([, text]) => text.includes('VAT number'))).toEqual([]);
    await night(TICKETS.replace(/T3.*\n/, ''), 2);
    expect(model.requests.slice(6).map(promptOf)).toEqual([
      expect.stringMatching(/^Urgent tickets for billing:\nT1: .*\n$/),
    ]);
    expect([await received(queues.emergencies), (await received(queues.inbox)).length]).toEqual([[], 2]);
  });
});

describe("a Glue table's columns", () => {
  const desk = useBatch();
  const answer = { label: 'a', score: 3, share: 0.5, urgent: true, tags: ['x'], ranks: [1], detail: { a: 1 } };
  const fields = {
    ...{
      label: { type: 'string' },
      score: { type: 'integer' },
      share: { type: 'number' },
      urgent: { type: 'boolean' },
    },
    tags: { type: 'array', items: { type: 'string' } },
    ranks: { type: 'array', items: { type: 'integer' } },
    detail: { type: 'object' },
  };
  const ResponseFormat = { json_schema: { name: 'a', schema: { type: 'object', properties: fields } } };

  test.each([
    [ResultFormat.FLAT_GZ, 'out.flat.jsonl.gz'],
    [ResultFormat.PARQUET, 'out.parquet'],
  ])('are those that DuckDB finds in %s results', async (resultFormat, out) => {
    desk.write('in.csv', 'id,text,status\n7,hello,open');
    desk.properties({ ResponseFormat });
    desk.model.reply(says(JSON.stringify(answer)));
    await desk.run('--carry', 'text,status', '--out', out);

    const stack = newStack();
    new CompletionJob(stack, 'Triage', {
      endpoint: ModelEndpoint.openAiCompatible({ baseUrl: desk.model.baseUrl }),
      properties: asking('{{ text }}', { ResponseFormat }),
      dataset: Dataset.fromAsset(join(desk.folder, 'in.csv')),
      carry: ['text', 'status'],
      budget: Budget.unlimited(),
      resultFormat,
    }).addGlueTable({ database: 'default' });
    const { declared, found, rows } = await query(tableIn(Template.fromStack(stack).toJSON()), join(desk.folder, out));

    expect(Object.keys(found)).toEqual(Object.keys(declared));
    // These are declared as text. Alone, DuckDB tells JSON apart, and has no type for a column of nulls.
    const { detail, error, error_code, ...others } = declared;
    expect([detail, error, error_code, found]).toMatchObject(['VARCHAR', 'VARCHAR', 'VARCHAR', others]);
    expect(rows).toMatchObject([{ ...answer, detail: '{"a":1}', id: '7', input_status: 'open', error: null }]);
  });
});

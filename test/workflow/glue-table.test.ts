import { Template } from 'aws-cdk-lib/assertions';
import { Budget, CompletionJob, Dataset, ModelEndpoint, ResultFormat } from 'cdk-chat-completions';
import { tickets } from '../support/jobs';
import { newStack } from '../support/world';
import { perTeam, TRIAGE } from './support';

const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'http://127.0.0.1:9/v1' });

function tableOf(props = {}, options = {}, pick = (job) => job) {
  const stack = newStack();
  const dataset = Dataset.fromBucket(tickets(stack), 'open/');
  const common = { endpoint, dataset, bucket: tickets(stack), budget: Budget.unlimited() };
  const job = pick(new CompletionJob(stack, 'Triage', { ...common, ...TRIAGE, ...props }));
  job.addGlueTable({ database: 'support', ...options });
  const [{ Properties }] = Object.values<any>(Template.fromStack(stack).findResources('AWS::Glue::Table'));
  const { Columns } = Properties.TableInput.StorageDescriptor;
  return { ...Properties.TableInput, job, types: Object.fromEntries(Columns.map(({ Name, Type }) => [Name, Type])) };
}

test('the table has typed columns, and projects its days', () => {
  const table = tableOf();
  expect(table).toMatchObject({
    Name: 'shop_triage',
    PartitionKeys: [{ Name: 'day', Type: 'string' }],
    Parameters: {
      'projection.enabled': 'true',
      'projection.day.type': 'date',
      'storage.location.template': `s3://tickets/${table.job.prefix}results/day=\${day}/`,
    },
    types: { id: 'string', body: 'string', urgency: 'bigint', tags: 'array<string>', usd: 'double' },
  });
});

test('the partition gives way to a column named day, and carried columns take the types that are stated', () => {
  const table = tableOf({ carry: ['*'], resultFormat: ResultFormat.PARQUET }, { carriedTypes: { Day: 'date' } });
  expect(table).toMatchObject({
    PartitionKeys: [{ Name: 'run_day' }],
    Parameters: { classification: 'parquet', 'storage.location.template': expect.stringContaining('/day=${run_day}/') },
    types: { day: 'date' },
  });
});

test("a group's key has the type of the earlier job's field", () => {
  const grouped = (job) =>
    perTeam(job, endpoint, { dataset: Dataset.fromResultsOf(job, { groupBy: ['team', 'urgency'] }) });
  expect(tableOf({}, {}, grouped).types).toMatchObject({ team: 'string', urgency: 'bigint' });
});

test.each([
  [{ resultFormat: ResultFormat.CSV }, {}, 'set resultFormat to FLAT, FLAT_GZ or PARQUET'],
  [{}, { carriedTypes: { stars: 'bigint' } }, 'Shop/Triage: carriedTypes names "stars", which the job does not carry'],
])('refuses %j with %j', (props, options, message) => expect(() => tableOf(props, options)).toThrow(message));

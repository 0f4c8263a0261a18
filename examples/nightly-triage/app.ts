// Each night, every open ticket is labelled. New emergencies go to a queue, each team gets a summary of its urgent
// tickets, and Athena can query all of the labels.
import { App, Duration, Stack, TimeZone } from 'aws-cdk-lib';
import { CfnDatabase } from 'aws-cdk-lib/aws-glue';
import { BlockPublicAccess, Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Budget, CompletionJob, Dataset, Delivery, ModelEndpoint, Tolerance } from 'cdk-chat-completions';

export const app = new App();
const stack = new Stack(app, 'Support');
const tickets = new Bucket(stack, 'Tickets', { blockPublicAccess: BlockPublicAccess.BLOCK_ALL, enforceSSL: true });
const teams = new Topic(stack, 'Teams', { enforceSSL: true });
const emergencies = new Queue(stack, 'Emergencies', {
  enforceSSL: true,
  deadLetterQueue: { queue: new Queue(stack, 'Unhandled', { enforceSSL: true }), maxReceiveCount: 5 },
});
const database = new CfnDatabase(stack, 'Database', { catalogId: stack.account, databaseInput: { name: 'support' } });

// With `-c baseUrl=…`, the jobs call that server in place of OpenAI.
const baseUrl: string | undefined = app.node.tryGetContext('baseUrl');
const access = {
  apiKey: Secret.fromSecretNameV2(stack, 'Key', 'openai'),
  defaults: { Model: 'gpt-4o-mini', Temperature: 0 },
};
const endpoint = baseUrl ? ModelEndpoint.openAiCompatible({ baseUrl, ...access }) : ModelEndpoint.openAi(access);

// The helpdesk exports the columns id and body to open/. A ticket that has not changed costs nothing the next night.
const triage = new CompletionJob(stack, 'Triage', {
  endpoint,
  properties: {
    MaxTokens: 100,
    Messages: [
      { role: 'system', content: 'Pick the team for the ticket, and its urgency from 1 (none) to 5 (an emergency).' },
      { role: 'user', content: '{{ body }}' },
    ],
    ResponseFormat: {
      type: 'json_schema',
      json_schema: {
        name: 'triage',
        strict: true,
        schema: {
          type: 'object',
          properties: {
            team: { type: 'string', enum: ['billing', 'shipping', 'accounts'] },
            urgency: { type: 'integer', enum: [1, 2, 3, 4, 5] },
          },
          required: ['team', 'urgency'],
          additionalProperties: false,
        },
      },
    },
  },
  dataset: Dataset.fromBucket(tickets, 'open/'),
  idColumn: 'id',
  carry: ['body'],
  schedule: ScheduleExpression.cron({ minute: '0', hour: '4', timeZone: TimeZone.EUROPE_BERLIN }),
  budget: Budget.usd(5),
  monthlyBudget: Budget.usd(50),
  tolerance: Tolerance.share(0.01),
  retention: Duration.days(90),
  deliverTo: [Delivery.toQueue(emergencies, { where: 'urgency == 5', onlyNew: true })],
  alarmTopic: teams,
});
triage.addGlueTable({ database: database.ref, tableName: 'tickets' });

// A team whose urgent tickets have not changed gets the same summary again, at no cost.
new CompletionJob(stack, 'PerTeam', {
  endpoint,
  properties: {
    MaxTokens: 600,
    Messages: [
      { role: 'system', content: 'Write a short morning summary for the team. Group related tickets.' },
      {
        role: 'user',
        content: 'Urgent tickets for {{ team }}:\n{% for row in rows %}{{ row.id }}: {{ row.body }}\n{% endfor %}',
      },
    ],
  },
  dataset: Dataset.fromResultsOf(triage, { where: 'urgency >= 3', groupBy: ['team'] }),
  runAfter: triage,
  budget: Budget.usd(2),
  retention: Duration.days(90),
  deliverTo: [Delivery.toTopic(teams, { subject: 'Tickets for {{ team }}, {{ scheduled_time | date: "%-d %B" }}' })],
  alarmTopic: teams,
});

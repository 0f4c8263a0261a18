import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Budget, CompletionJob, Dataset } from 'cdk-chat-completions';
import { echo, promptOf } from '../support/batch';
import { fails, says } from '../support/fake-model';
import { asking } from '../support/world';

const properties = {
  team: { type: 'string' },
  urgency: { type: 'integer' },
  gist: { type: 'string' },
  tags: { type: 'array', items: { type: 'string' } },
};
export const TRIAGE = {
  properties: asking('Label: {{ body }}', {
    MaxTokens: 50,
    ResponseFormat: { json_schema: { name: 'triage', schema: { type: 'object', properties } } },
  }),
  carry: ['body'],
};
const SUM_UP = asking('{{ team }}:{% for row in rows %} {{ row.body }};{% endfor %}', { MaxTokens: 50 });
export const TICKETS = ['t1,billing 3 refund', 't2,ops 1 slow', 't3,billing 5 twice', 't4,ops 4 down'];
export const ticketsFile = (rows = TICKETS) => ['id,body', ...rows].join('\n');

/** Labels a ticket by its first two words, refuses a bad one, and echoes any other prompt. */
export function labels(request) {
  const [, team, urgency, gist] = /^Label: \W?(\w+) (\d) (.*)/s.exec(promptOf(request)) ?? [];
  if (!team) return echo(request);
  if (gist.startsWith('bad')) return fails(400, { message: `Cannot take ${gist}` });
  return says(JSON.stringify({ team, urgency: Number(urgency), gist, tags: [team] }));
}

/** The job that sums up each team's urgent tickets. */
export function perTeam(triage, endpoint, props = {}, id = 'PerTeam') {
  return new CompletionJob(triage.node.scope, id, {
    endpoint,
    properties: SUM_UP,
    dataset: Dataset.fromResultsOf(triage, { where: 'urgency >= 3', groupBy: ['team'] }),
    runAfter: triage,
    budget: Budget.unlimited(),
    ...props,
  });
}

export const queueOf = (stack, fifo = false) => new Queue(stack, 'Queue', fifo ? { fifo, queueName: 'rows.fifo' } : {});

/** Helpers beside `useJobs`, for a chain that begins with its job. */
export function useChain(jobs) {
  const { world } = jobs;
  beforeEach(() => world.model.reply(labels));
  return {
    tickets: (rows = TICKETS) => world.cloud.aws.s3.put('tickets/open/a.csv', ticketsFile(rows)),
    /** Runs the first job, and waits for all that follows from it. */
    async run(input = {}) {
      const execution = await jobs.run(input);
      await world.cloud.states.idle();
      return execution;
    },
    runsOf: (name) => jobs.finished().filter(({ job }) => job === `Shop/${name}`),
    summedUp: () => jobs.asked().filter((prompt) => !prompt.startsWith('Label')),
  };
}

import { Budget, CompletionJob, Dataset, JobGroup } from 'cdk-chat-completions';
import { tickets, useJobs } from '../support/jobs';
import { asking, newStack } from '../support/world';

/** A world with helpers for the group `Llm`. Each job's dataset is the prefix of its own id in the bucket `tickets`. */
export function useGroup() {
  const jobs = useJobs();
  const { world } = jobs;
  const group = {
    jobs,
    world,
    members: {} as Record<string, CompletionJob>,

    /** `members` has each job's props by its id. They, and the group's, may be a function of the stack. */
    async deploy(members, props: any = {}, use: any = () => {}, options = {}) {
      const stack = newStack();
      const llm = new JobGroup(stack, 'Llm', typeof props === 'function' ? props(stack) : props);
      for (const [id, own] of Object.entries<any>(members)) {
        group.members[id] = new CompletionJob(stack, id, {
          group: llm,
          endpoint: world.endpoint(stack),
          properties: asking('{{ text }}', { MaxTokens: 20 }),
          dataset: Dataset.fromBucket(tickets(stack), `${id}/`),
          budget: Budget.unlimited(),
          ...(typeof own === 'function' ? own(stack) : own),
        });
      }
      use(group.members, stack);
      const result = await world.cloud.deploy(stack, options);
      if (result.reason && !('failAt' in options)) throw new Error(result.reason);
      jobs.outputs = result.outputs ?? jobs.outputs;
    },
    rows: (id, texts) => jobs.rows(texts, `${id}/a.csv`),
    start: (id, input = {}) => jobs.start({ job: `Shop/${id}`, ...input }, 'Llm'),
    run: (id, input?) => group.start(id, input).ended,
    /** The summary of a job's last finished run. */
    last: (id) => jobs.finished().findLast(({ job }) => job === `Shop/${id}`),
  };
  return group;
}

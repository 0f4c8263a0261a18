import { numbered } from './batch';

/** Uploads this many files at once to a new account, waits for their runs, and returns what each cost on average. */
export async function uploadAtOnce(jobs, count, name = 'file') {
  const { aws, lambda, services, states } = jobs.world.cloud;
  lambda.concurrency = 10;
  states.retrySecondMs = 1000;
  const billed = () => ({ transitions: states.transitions, invocations: lambda.invocations, calls: aws.calls.length });
  const [before, askedBefore] = [billed(), jobs.asked().length];
  const texts = numbered(count).map((row) => `${name} ${row}`);
  for (const [index, text] of texts.entries()) services.upload('tickets', `open/${name}-${index}.csv`, `text\n${text}`);

  expect((await states.idle()).filter(({ status }) => status !== 'SUCCEEDED')).toEqual([]);
  expect(jobs.asked().slice(askedBefore).sort()).toEqual(texts.sort());
  expect(jobs.finished()).toHaveLength(askedBefore + count);
  return Object.fromEntries(Object.entries(billed()).map(([unit, total]) => [unit, (total - before[unit]) / count]));
}

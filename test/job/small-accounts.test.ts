import { Tolerance } from 'cdk-chat-completions';
import { echo, numbered, promptOf } from '../support/batch';
import { fails } from '../support/fake-model';
import { useJobs } from '../support/jobs';

const jobs = useJobs();
const { world } = jobs;

test('a function of 512 MB keeps a quarter as many calls in flight', async () => {
  await jobs.deploy({ memorySize: 512 });
  jobs.rows(numbered(1500));
  let [inFlight, most] = [0, 0];
  world.model.reply(async (request) => {
    most = Math.max(most, ++inFlight);
    await new Promise((resolve) => setTimeout(resolve, 400));
    inFlight--;
    return echo(request);
  });
  expect((await jobs.run()).status).toBe('SUCCEEDED');
  expect(most).toBeLessThanOrEqual(212);
}, 90_000);

test("status counts only a run's answered rows", async () => {
  await jobs.deploy({ tolerance: Tolerance.share(0.1) });
  jobs.rows(numbered(550));
  world.model.reply((request) => (Number(promptOf(request).slice(4)) % 11 === 10 ? fails(400) : echo(request)));
  await jobs.run();
  await jobs.run();
  expect((await jobs.cli('status', 'Shop', 'Triage')).stdout).toMatch(/500\/550 rows, 50 failed/);
}, 90_000);

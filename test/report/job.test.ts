import { Budget, Expectation } from 'cdk-chat-completions';
import { numbered } from '../support/batch';
import { says } from '../support/fake-model';
import { useJobs } from '../support/jobs';

const jobs = useJobs();
const { world } = jobs;

test("a job's event has its accuracy, and none of its labels or values", async () => {
  world.model.reply(says('{"team":"marked-a"}'));
  await jobs.deploy({ expect: [Expectation.fieldEquals('team', '{{ text }}')], passRate: 0.5 });
  jobs.rows(['marked-a', 'marked-b']);
  const { output } = await jobs.run();
  expect(output.scores).toEqual([{ field: 'team', answers: 2, correct: 1, accuracy: 0.5 }]);
  expect(JSON.stringify([output, jobs.finished(), world.cloud.lambda.logs])).not.toContain('marked');
  expect((await jobs.cli('status', 'Shop')).stdout).toContain('Accuracy 50% for team');
});

test('status gives the budget and the command that finish a job', async () => {
  await jobs.deploy({ budget: Budget.tokens(1000) });
  jobs.rows(numbered(200));
  await jobs.run();
  const { stdout } = await jobs.cli('status', 'Shop');
  const advice =
    /(\d+) rows are left, and a budget of ([\d,]+) tokens .* deploy, .*:\n +cdk-chat-completions (start Shop .*)\n/;
  const [, left, tokens, command] = stdout.match(advice);
  expect(Number(left)).toBe(200 - jobs.asked().length);

  await jobs.deploy({ budget: Budget.tokens(Number(tokens.replace(',', ''))) });
  expect((await jobs.cli(...command.split(' '), '--follow')).status).toBe(0);
  expect(jobs.asked()).toHaveLength(200);
});

test('only the limit that is too low is named', async () => {
  await jobs.deploy({ budget: Budget.usd(1), monthlyBudget: Budget.tokens(1000) });
  jobs.rows(numbered(200));
  expect((await jobs.run()).cause).toMatch(/rows are left, and a monthly budget of [34],\d00 tokens should finish/);
});

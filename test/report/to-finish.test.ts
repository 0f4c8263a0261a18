import { execFileSync } from 'node:child_process';
import { numbered, promptOf, useBatch } from '../support/batch';
import { says } from '../support/fake-model';
import { dataOf } from './support';

const desk = useBatch();
const argumentsIn = (command) =>
  execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })
    .trim()
    .split('\n');

test.each([
  ['like those so far', numbered(1000), ['--budget-usd', '0.002']],
  [
    'much longer',
    [...numbered(500), ...numbered(500).map((row) => row.padEnd(900, ' more'))],
    ['--budget-tokens=3000'],
  ],
  ['all there are', numbered(20), ['--budget-tokens', '10']],
])('the printed command finishes a run whose rows left are %s', async (_, rows, budget) => {
  desk.model.reply((request) =>
    says('ok', { usage: { prompt_tokens: 10 + (promptOf(request).length >> 2), completion_tokens: 5 } }),
  );
  desk.rows(rows);
  const { json, stderr } = await desk.run('--var', "tone=it's calm", ...budget);
  const { rows: left, command } = json.toFinish;
  expect(left).toBe(rows.length - desk.asked().length);
  expect(stderr).toMatch(new RegExp(`${left} rows are left, and a budget of .* should finish the run`));
  expect(stderr).toContain(`\n  ${command}\n`);
  expect(dataOf(desk.read('out.report.html')).command).toBe(command);

  const resumed = await desk.command(...argumentsIn(command).slice(2)).finished;
  expect([resumed.status, desk.asked().length]).toEqual([0, rows.length]);
});

test('the budget that finishes is close to what it takes', async () => {
  desk.rows(numbered(1000));
  const { tokens } = (await desk.run('--budget-tokens', '5000')).json.toFinish.budget;
  expect(tokens / 17_000).toBeGreaterThan(1);
  expect(tokens / 17_000).toBeLessThan(1.2);
});

test("the command leaves out a header's value", async () => {
  desk.rows(['one']);
  const { stdout, stderr } = await desk.run('--header', 'x-a=SECRET', '--header=x-b=SECRET', '--budget-tokens', '10');
  expect(stderr).toContain('--header x-a=... --header=x-b=...');
  expect(stdout + stderr + desk.read('out.report.html')).not.toContain('SECRET');
});

import { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { promptOf } from '../support/batch';
import { cli } from '../support/cli';
import { synthExample } from '../support/examples';
import { says } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { useWorld } from '../support/world';

const world = useWorld();
const saysJson = (value) => says(JSON.stringify(value));

/** Synthesizes an example, which must raise no warning, and returns a way to run it against the fake model. */
async function example(name) {
  const { cwd, assembly, stderr } = await synthExample(name);
  expect(stderr).toBe('');
  const messages = new CloudAssembly(assembly).stacksRecursively.flatMap((stack) => stack.messages);
  expect(messages.map(({ entry }) => entry.data)).toEqual([]);
  const flags = ['--app', assembly, '--state', scratchFolder(), '--base-url', world.model.baseUrl, '--json'];
  return { run: (...args) => cli(['run', ...args, ...flags], { cwd }) };
}

test('the release notes are written from the changes', async () => {
  const { run } = await example('release-notes');
  world.model.reply(saysJson({ headline: 'Better search', markdown: '- Filters' }));
  expect((await run()).json['ReleaseNotes/Notes'].content).toContain('Better search');
  expect(promptOf(world.model.requests[0])).toContain('expired coupon');
}, 120_000);

test('the test set stops a prompt that sends every ticket to billing', async () => {
  const { run } = await example('prompt-gate');
  world.model.reply(saysJson({ reason: 'Money', team: 'billing' }));
  const { status, json } = await run('Staging', '--dataset', 'cases.csv');
  expect([status, json['Staging/Helpdesk/TestSet'].error]).toEqual([1, expect.stringContaining('2 of 6 rows passed')]);
}, 120_000);

test("each team's summary is made from its urgent tickets", async () => {
  const { run } = await example('nightly-triage');
  world.model.reply((request) => saysJson({ team: 'billing', urgency: /charged/.test(promptOf(request)) ? 5 : 1 }));
  expect((await run('--dataset', 'tickets.csv')).json['Support/PerTeam']).toMatchObject({ succeeded: 1 });
  expect(promptOf(world.model.requests.at(-1))).toMatch(/^Urgent tickets for billing:\nT1: I was charged.*\n$/);
}, 120_000);

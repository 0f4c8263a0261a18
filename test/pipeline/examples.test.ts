import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { ENTRIES_FOLDER } from '../../core/contracts/assembly';
import { fillText } from '../../core/contracts/variables';
import { jsonLines, promptOf } from '../support/batch';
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
  return { assembly, run: (...args) => cli(['run', ...args, ...flags], { cwd }) };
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

test("the digest lists the night's urgent tickets", async () => {
  const { run, assembly } = await example('nightly-triage');
  const tickets = join(scratchFolder({ 'open.csv': 'id,body\nT1,Cannot pay\nT2,Nice shop' }), 'open.csv');
  world.model.reply((request) => saysJson({ gist: promptOf(request), urgent: /pay/.test(promptOf(request)) }));
  const { files } = (await run('Support/Triage', '--dataset', tickets)).json['Support/Triage'];
  const rows = jsonLines(readFileSync(files.results, 'utf8'));

  const entries = join(assembly, ENTRIES_FOLDER);
  const digest = JSON.parse(readFileSync(join(entries, readdirSync(entries).sort().at(-1) as string), 'utf8'));
  const prompt = fillText(digest.spec.properties.Messages[1].content, 'the prompt', { night: { rows } });
  expect(prompt).toBe('2 tickets are open. The urgent ones:\nT1: Cannot pay\n');
}, 120_000);

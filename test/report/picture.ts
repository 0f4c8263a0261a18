// Remakes docs/report.png from a run against a stand-in model: npm run bundle && npx tsx test/report/picture.ts
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cli, ROOT } from '../support/cli';
import { fails, says, startFakeModel } from '../support/fake-model';
import { launchChromium } from './chromium';

const ROWS = 6000;
const TICKETS = [
  ['billing', 'I was charged twice for order'],
  ['billing', 'Please send a corrected invoice for order'],
  ['billing', 'My refund has not arrived for order'],
  ['shipping', 'The parcel is marked delivered but is not here. Order'],
  ['shipping', 'Can I still change the address on order'],
  ['account', 'I cannot sign in to see order'],
  ['product', 'The lamp arrived without its shade in order'],
];
const PROPERTIES = {
  Model: 'gpt-4o-mini',
  MaxTokens: 60,
  Messages: [
    { role: 'system', content: 'Route the support ticket. Answer in JSON.' },
    { role: 'user', content: '{{ body }}' },
  ],
};

function triage({ body }) {
  const prompt = body.messages.at(-1).content;
  const order = Number(prompt.match(/\d+/)[0]);
  if (order % 487 === 0) return fails(400, { code: 'context_length_exceeded', message: 'The prompt is too long' });
  const team = order % 29 === 0 ? 'account' : TICKETS[order % TICKETS.length][0];
  const confidence = Number((1 - Math.random() * Math.random() * 0.5).toFixed(2));
  const usage = { prompt_tokens: 30 + Math.round(prompt.length / 4), completion_tokens: 24 };
  const delayMs = 420 * Math.exp(Math.random() + Math.random() + Math.random() * Math.random() * 2 - 1.4);
  return { ...says(JSON.stringify({ team, urgent: order % 6 === 0, confidence }), { usage }), delayMs };
}

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'report-picture-'));
  const rows = Array.from({ length: ROWS }, (_, row) => {
    const [team, text] = TICKETS[(row + 41_000) % TICKETS.length];
    return `T-${row + 1001},${team},${text} ${row + 41_000}`;
  });
  writeFileSync(join(folder, 'tickets.csv'), ['ticket,expected,body', ...rows].join('\n'));
  writeFileSync(join(folder, 'triage.json'), JSON.stringify(PROPERTIES));

  const model = await startFakeModel();
  model.reply(triage);
  const command =
    'batch tickets.csv --properties triage.json --id ticket --out triaged.csv --tolerate 1% ' +
    '--expect team={{expected}} --pass-rate 95% --budget-usd 0.15 --rpm 12000 --tpm 2000000';
  const options = { cwd: folder, env: { OPENAI_BASE_URL: model.baseUrl, OPENAI_API_KEY: 'sk-test' } };
  // A trial first, so that the run has answers to reuse.
  await cli([...command.split(' '), '--first', '1000'], options);
  const { stdout, stderr } = await cli(command.split(' '), options);
  await model.close();
  console.log(`${stderr}${stdout}in ${folder}`);

  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1120, height: 1060 } });
  await page.goto(pathToFileURL(join(folder, 'triaged.report.html')).href);
  await page.locator('canvas').first().waitFor();
  await page.screenshot({ path: join(ROOT, 'docs/report.png') });
  await browser.close();
}

main();

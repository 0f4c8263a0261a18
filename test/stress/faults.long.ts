import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { numbered, until, useBatch } from '../support/batch';
import { startCli } from '../support/cli';
import { fails, says } from '../support/fake-model';
import { seededRandom } from '../support/random';

const ROWS = 100_000;
const KILLS = 50;
const TOKENS_PER_ANSWER = 17;
/** The budget rises by this much with each kill, so that it is reached again and again, and never covers every row. */
const BUDGET_STEP = 30_000;
const desk = useBatch();
const answerTo = (prompt) => JSON.stringify({ text: `Re: ${prompt}` });

function storedPrompts() {
  const files = readdirSync(join(desk.folder, 'state'), { recursive: true, withFileTypes: true });
  const parts = files.filter(
    (file) => file.isFile() && file.parentPath.includes('answers') && !file.name.endsWith('.draft'),
  );
  return new Set(
    parts.flatMap((file) => readFileSync(join(file.parentPath, file.name), 'utf8').match(/(?<=Re: )row \d+/g) ?? []),
  );
}

test('through 50 kills, 10% server faults, malformed replies, outages and a failing store, no row is lost, no stored answer is bought again, and the budget holds', async () => {
  const random = seededRandom(50);
  const texts = numbered(ROWS);
  const boughtAgain: string[] = [];
  let stored = new Set();
  let billed = 0;
  desk.rows(texts);
  desk.properties({ ResponseFormat: { json_schema: { name: 'answer', schema: { type: 'object' } } } });
  desk.model.reply(async ({ body: { model, messages } }) => {
    desk.model.requests.length = 0;
    const [{ content: prompt }] = messages;
    if (stored.has(prompt)) boughtAgain.push(prompt);
    // The first model is down for a part of every ten thousand calls.
    if (model === 'gpt-4o-mini' && billed % 170_000 > 140_000) return fails(503);
    const fate = random();
    if (fate < 0.05) return fails(500);
    billed += TOKENS_PER_ANSWER;
    await sleep(random() * 40);
    if (fate < 0.1) return fate < 0.075 ? { reset: true } : { body: '{"id":' };
    return says(fate < 0.2 ? 'Malformed' : answerTo(prompt));
  });
  const flagsForAll = ['--state', 'state', '--json', '--fallback-model', 'gpt-4.1-mini', '--repairs', '4'];
  const start = (share, ...flags) =>
    startCli(['batch', 'in.csv', '--properties', 'p.json', '--out', 'out.flat.jsonl', ...flagsForAll, ...flags], {
      cwd: desk.folder,
      env: {
        OPENAI_BASE_URL: desk.model.baseUrl,
        FAILING_SHARE: share,
        NODE_OPTIONS: `--import=${join(__dirname, 'failing-disk.mjs')}`,
      },
    });
  let budget = 0;

  for (let kills = 0; kills < KILLS; ) {
    const before = billed;
    budget = (kills + 1) * BUDGET_STEP;
    const { child, finished } = start(0.2, '--budget-tokens', String(budget), '--rpm', '40000');
    // One kill in five lands while the run is being planned.
    if (random() < 0.8) await until(() => billed > before || child.exitCode !== null);
    await sleep(random() * 3000);
    if (child.kill('SIGKILL')) kills++;
    await finished;
    await sleep(200);
    stored = storedPrompts();
    expect(billed).toBeLessThanOrEqual(budget);
  }
  expect(stored.size).toBeGreaterThan(ROWS / 10);
  const { status } = (await start(0, '--budget-tokens', String(budget)).finished).json;
  console.log({ billed, budget, storedAfterKills: stored.size });
  expect(billed).toBeLessThanOrEqual(budget);
  expect(status).toBe('over_budget');

  stored = storedPrompts();
  expect((await start(0).finished).json).toMatchObject({ status: 'succeeded', succeeded: ROWS });
  expect(desk.contents()).toEqual(texts.map(answerTo));
  expect(boughtAgain).toEqual([]);
}, 1_800_000);

import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { echo, numbered, promptOf, until, useBatch } from '../support/batch';
import { fails, says } from '../support/fake-model';
import { seededRandom } from '../support/random';

const desk = useBatch();
const TOKENS_PER_ANSWER = 17;

describe('reuse', () => {
  test('with 1% of the rows changed and all of them moved, a rerun makes 1% of the calls', async () => {
    const texts = numbered(11_000);
    desk.rows(texts);
    await desk.run();
    desk.model.requests.length = 0;
    const random = seededRandom(1);
    const moved = texts
      .map((text, row) => ({ text: row % 100 === 0 ? `${text} changed` : text, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ text }) => text);
    desk.rows(moved);
    expect((await desk.run()).json).toMatchObject({ reused: 10_890 });
    expect(desk.asked()).toHaveLength(110);
    expect(desk.contents()).toEqual(moved.map((text) => `Re: ${text}`));
  });

  test('identical rows each get an answer of their own, and keep it', async () => {
    desk.model.reply(() => says(`Sample ${desk.asked().length}`));
    desk.rows(['same', 'same']);
    await desk.run();
    const first = desk.contents();
    desk.rows(['same', 'other', 'same', 'same']);
    await desk.run();
    expect(new Set(desk.contents()).size).toBe(4);
    expect([desk.contents()[0], desk.contents()[2]]).toEqual(first);
  });

  test('answers survive runs of other datasets, and reruns add nothing to the state', async () => {
    const stateBytes = () =>
      readdirSync(join(desk.folder, '.chat-completions'), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile() && entry.parentPath.includes('runs'))
        .reduce((sum, entry) => sum + statSync(join(entry.parentPath, entry.name)).size, 0);
    const sizes = [];
    for (const texts of [numbered(50), numbered(50, 25), numbered(50, 25), numbered(75)]) {
      desk.rows(texts);
      await desk.run();
      sizes.push(stateBytes());
    }
    expect(desk.asked()).toHaveLength(75);
    expect(sizes[2]).toBe(sizes[1]);
    // Rows under new ids leave those and their keys, and no second copy of an answer.
    expect(sizes[3] - sizes[2]).toBeLessThan(sizes[0] / 2);
  });

  test('--fresh asks again, resumes without asking a third time, and its answers are the ones kept', async () => {
    desk.rows(['a', 'b']);
    await desk.run();
    desk.model.reply((request) => (promptOf(request) === 'a' ? says('New a') : fails(400)));
    await desk.run('--fresh');
    desk.model.reply(says('New b'));
    await desk.run('--fresh');
    await desk.run();
    expect(desk.asked().sort()).toEqual(['a', 'a', 'b', 'b', 'b']);
    expect(desk.contents()).toEqual(['New a', 'New b']);
  });

  test('a changed property asks again, and a changed id or carried column does not', async () => {
    desk.write('in.csv', 'text,owner\na,me');
    await desk.run();
    await desk.run('--id', 'owner', '--carry', 'owner');
    desk.properties({ Temperature: 0 });
    await desk.run();
    expect(desk.asked()).toHaveLength(2);
  });
});

describe('a budget', () => {
  beforeEach(() => desk.rows(numbered(2000)));

  test.each([
    ['--budget-tokens', 10_000, TOKENS_PER_ANSWER],
    ['--budget-usd', 0.003, (12 * 0.15 + 5 * 0.6) / 1e6],
  ])('%s is used past 95% and not exceeded, and covers a resume', async (flag, budget, perAnswer) => {
    expect(await desk.run(flag, String(budget))).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/does not fit the budget/),
    });
    const calls = desk.asked().length;
    expect(calls * perAnswer).toBeGreaterThan(0.95 * budget);
    expect(calls * perAnswer).toBeLessThanOrEqual(budget);

    await desk.run(flag, String(budget));
    expect(desk.asked()).toHaveLength(calls);
    expect((await desk.run(flag, String(4 * budget))).status).toBe(0);
    expect(desk.asked()).toHaveLength(2000);
  });

  test('starts anew after a run that finished, and for another dataset', async () => {
    for (const from of [0, 100]) {
      desk.rows(numbered(100, from));
      expect((await desk.run('--budget-tokens', '2000')).status).toBe(0);
    }
    desk.rows(numbered(200, 200));
    expect((await desk.run('--budget-tokens', '2000')).status).toBe(1);
    desk.write('other.csv', 'text\nanother');
    expect(
      (await desk.command('other.csv', '--properties', 'p.json', '--out', 'o.csv', '--budget-tokens', '200').finished)
        .status,
    ).toBe(0);
  });

  test('counts an HTTP error as nothing, a truncated answer as billed, and a reset at its worst case', async () => {
    desk.rows(['a']);
    const counted = async (...replies) => {
      desk.model.reply(...replies);
      return (await desk.run('--budget-tokens', '9999', '--state', `state-${desk.asked().length}`)).json.counted.tokens;
    };
    expect(await counted(fails(500), fails(429), echo)).toBe(TOKENS_PER_ANSWER);
    expect(await counted(says('', { choice: { finish_reason: 'length' } }))).toBe(TOKENS_PER_ANSWER);
    expect(await counted({ reset: true }, echo)).toBeGreaterThan(
      TOKENS_PER_ANSWER + 20 + desk.model.requests[0].raw.length,
    );
  });

  test('stops the run when the server ignores the cap', async () => {
    desk.model.reply(says('Long', { usage: { prompt_tokens: 5, completion_tokens: 900, total_tokens: 905 } }));
    expect((await desk.run('--budget-tokens', '900000')).stderr).toMatch(/took more than its worst case/);
    expect(desk.asked().length).toBeLessThan(100);
  });

  const image = { Messages: [{ role: 'user', content: [{ image_url: { url: 'https://example.com/{{ text }}' } }] }] };
  test.each([
    [
      'has no price',
      { Model: 'my-model' },
      ['--budget-usd', '9'],
      /none is known for the model my-model; add price \(--price/,
      ['--price', '1,2'],
    ],
    [
      'has no output cap',
      { MaxTokens: null },
      ['--budget-tokens', '99999'],
      /no cap on its output; add MaxTokens/,
      undefined,
    ],
    ['has an image', image, ['--budget-tokens', '99999'], /add maxInputTokens/, ['--max-input-tokens', '900']],
  ])('is refused where the request %s', async (_, properties, budget, message, fix) => {
    desk.rows(['a']);
    desk.properties(properties);
    expect(await desk.run(...budget)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(desk.asked()).toEqual([]);
    expect((await desk.run(...(fix ? [...budget, ...fix] : []))).status).toBe(0);
  });

  test('prices cached input, long prompts and service tiers as listed', async () => {
    desk.rows(['a']);
    const cost = async (properties, prompt_tokens, cached_tokens) => {
      desk.properties(properties);
      desk.model.reply(
        says('Hi', { usage: { prompt_tokens, completion_tokens: 10, prompt_tokens_details: { cached_tokens } } }),
      );
      return (await desk.run()).json.usd * 1e6;
    };
    expect(await cost({}, 1000, 400)).toBeCloseTo(600 * 0.15 + 400 * 0.075 + 10 * 0.6);
    expect(await cost({ ServiceTier: 'priority' }, 1000, 0)).toBeCloseTo(1000 * 0.25 + 10 * 1);
    expect(await cost({ Model: 'claude-sonnet-4-5' }, 300_000, 0)).toBeCloseTo(300_000 * 6 + 10 * 22.5);
  });
});

test.each([1, 2])(
  'killed at random points under faults (seed %i), it loses no row, rebuys no stored answer and keeps its budget',
  async (seed) => {
    const random = seededRandom(seed * 7919);
    const texts = numbered(3000);
    const budget = 40_000;
    const paid: { text: string; at: number }[] = [];
    let billed = 0;
    desk.rows(texts);
    desk.model.reply(async (request) => {
      const fate = random();
      await sleep(random() * 60);
      if (fate < 0.05) return fails(500);
      billed += TOKENS_PER_ANSWER;
      if (fate < 0.07) return { reset: true };
      paid.push({ text: promptOf(request), at: Date.now() });
      return echo(request);
    });

    const kills: number[] = [];
    for (let kill = 0; kill < 4; kill++) {
      const before = paid.length;
      const { child, finished } = desk.start('--budget-tokens', String(budget), '--rpm', '9000');
      await until(() => paid.length > before || child.exitCode !== null);
      await sleep(random() * 3500);
      kills.push(Date.now());
      child.kill('SIGKILL');
      await finished;
      await sleep(100);
    }
    expect((await desk.run('--budget-tokens', String(budget))).json.status).toBe('over_budget');
    expect(billed).toBeLessThanOrEqual(budget);

    expect((await desk.run()).status).toBe(0);
    expect(desk.contents()).toEqual(texts.map((text) => `Re: ${text}`));
    const lastPaid = new Map(paid.map(({ text }, index) => [text, index]));
    const lost = paid.filter(({ text }, index) => lastPaid.get(text) !== index);
    // An answer may be lost only if it was in flight at a kill, or came in the two seconds before.
    expect(lost.filter(({ at }) => !kills.some((kill) => at > kill - 2000 && at < kill + 500))).toEqual([]);
  },
);

test("a look at the first rows, or another prompt, neither resets a run's budget nor shares it", async () => {
  desk.rows(numbered(300));
  await desk.run('--budget-tokens', '2000');
  const calls = desk.asked().length;
  await desk.run('--first', '3');
  expect((await desk.run('--budget-tokens', '2000')).stderr).toMatch(/^Going on with the unfinished run/);
  expect(desk.asked()).toHaveLength(calls);
  desk.properties({ Temperature: 0 });
  expect((await desk.run('--budget-tokens', '2000')).json.succeeded).toBeGreaterThan(100);
});

test('a fresh run that is resumed without the flag stays fresh', async () => {
  desk.rows(numbered(100));
  await desk.run();
  desk.model.reply(says('New'));
  await desk.run('--fresh', '--budget-tokens', '900');
  await desk.run();
  expect([new Set(desk.contents()), desk.asked().length]).toEqual([new Set(['New']), 200]);
});

test('a server that reports no usage is not shown as free', async () => {
  desk.rows(['a']);
  desk.model.reply(says('Hi', { usage: undefined }));
  const { stdout } = await desk.command('in.csv', '--properties', 'p.json', '--out', 'out.csv').finished;
  expect(stdout).toMatch(/Tokens +not reported by the server\nCost +unknown\n/);
});

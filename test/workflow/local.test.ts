import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Budget, CompletionJob, Dataset, JobInput, ModelEndpoint } from 'cdk-chat-completions';
import { AnswerLine, linesOf } from '../../core/storage/lines';
import { useBatch } from '../support/batch';
import { cli } from '../support/cli';
import { noDataset, tickets } from '../support/jobs';
import { RELEASED_PROPERTIES, RELEASED_URL } from '../support/released-app';
import { newStack } from '../support/world';
import { textOf } from './stored-text';
import { labels, perTeam, TICKETS, TRIAGE, ticketsFile } from './support';

const desk = useBatch();
const STATE = '.chat-completions';
let assembly;

beforeEach(() => {
  desk.model.reply(labels);
  desk.write('in.csv', ticketsFile());
  const stack = newStack();
  const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: desk.model.baseUrl });
  const dataset = Dataset.fromBucket(tickets(stack), 'open/');
  const triage = new CompletionJob(stack, 'Triage', { endpoint, ...TRIAGE, dataset, budget: Budget.usd(5) });
  const teams = perTeam(triage, endpoint, { budget: Budget.usd(2) });
  const inputs = { night: JobInput.latestResultsOf(teams) };
  perTeam(teams, endpoint, { ...noDataset('{{ night.rows | map: "content" | join: " + " }}'), inputs }, 'Digest');
  assembly = (stack.node.root as any).synth().directory;
});

const here = (...args) => cli([...args, '--json'], { cwd: desk.folder });
const inApp = (...args) => here(...args, '--app', assembly, '--dataset', 'in.csv');
const forget = (...args) => here('forget', '--state', STATE, ...args);

async function holding(text) {
  const paths = readdirSync(join(desk.folder, STATE), { recursive: true }).map((key) =>
    join(desk.folder, STATE, `${key}`),
  );
  const files = paths.filter((path) => statSync(path).isFile());
  const texts = await Promise.all(files.map((path) => textOf(path, readFileSync(path))));
  return files.filter((_, index) => texts[index]?.includes(text));
}

describe('a chain on this machine', () => {
  test('run takes the jobs that the named one reads first, and --first applies to the start', async () => {
    const { json } = await inApp('run', 'Shop/Digest', '--first', '3');
    expect(Object.keys(json)).toEqual(['Shop/Triage', 'Shop/PerTeam', 'Shop/Digest']);
    expect(json['Shop/Digest'].content).toBe('Re: Re: billing: billing 3 refund; billing 5 twice;');
  });

  test('a job is not run on the results of one that failed', async () => {
    desk.write('in.csv', ticketsFile(['t1,ops 3 bad']));
    expect((await inApp('run', 'Shop/PerTeam')).json['Shop/PerTeam'].error).toBe(
      'Not run, as it waits for Shop/Triage',
    );
  });

  test('a variable that is given stands in for the chain before it', async () => {
    desk.write('night.json', '{"rows":[{"content":"given"}]}');
    await here('run', 'Shop/Digest', '--app', assembly, '--var-file', 'night=night.json');
    expect(desk.asked()).toEqual(['given']);
  });

  test('run --sample passes a sample along, and with no dataset the whole chain is skipped', async () => {
    const { json, status } = await inApp('run', '--sample');
    expect([status, json['Shop/PerTeam'].sample, json['Shop/Digest'].sample, desk.asked()]).toEqual([
      0,
      true,
      true,
      [],
    ]);
    expect((await here('run', '--app', assembly)).stderr).toContain('Shop/Digest is skipped');
  });

  test("plan bounds a later job by its budget, and counts its rows once the earlier one's answers are stored", async () => {
    const planned = async () => (await inApp('plan', 'Shop/PerTeam')).json['Shop/PerTeam'];
    expect(await planned()).toMatchObject({
      ceilingUsd: 2,
      unknown: [expect.stringContaining('answers of Shop/Triage')],
    });
    await inApp('run', 'Shop/Triage');
    expect(await planned()).toMatchObject({ requests: 2, toBuy: 2 });
    await inApp('run');
    expect(await planned()).toMatchObject({ requests: 2, toBuy: 0 });
  });
});

test('spaces around a key make no second group', async () => {
  desk.write('in.csv', 'team,text\nbilling,a\nbilling ,b\n ,c\n,d');
  desk.properties({ Messages: [{ role: 'user', content: '{{ rows | map: "text" | join: "" }}' }] });
  await desk.run('--group-by', 'team');
  expect(desk.results()).toMatchObject([
    { id: 'billing', content: 'Re: ab' },
    { id: '(blank)', content: 'Re: cd' },
  ]);
});

describe('forget --state', () => {
  test('erases a row from a chain and from a batch, and the rest is reused', async () => {
    desk.write('p.json', JSON.stringify(TRIAGE.properties));
    for (const rows of [[...TICKETS, 'who,ops 4 zq7mark'], TICKETS]) {
      desk.write('in.csv', ticketsFile(rows));
      await Promise.all([inApp('run'), desk.run()]);
      if (rows === TICKETS) break;
      expect((await holding('zq7mark')).length).toBeGreaterThan(8);
    }
    const draft = `${(await holding('zq7mark'))[0]}.1234.draft`;
    writeFileSync(draft, 'zq7mark');
    expect((await forget('--id', 'who')).status).toBe(0);
    expect([await holding('zq7mark'), existsSync(draft)]).toEqual([[], false]);

    await forget('Shop/Triage', '--id', 't3');
    expect(new Set((await holding('twice')).map((path) => path.includes('/batch/')))).toEqual(new Set([true]));
    desk.model.requests.length = 0;
    await Promise.all([inApp('run', 'Shop/PerTeam'), desk.run()]);
    expect(desk.asked()).toEqual(['Label: billing 5 twice', 'billing: billing 3 refund; billing 5 twice;']);
  });

  test('a row goes under the id that only a rerun gave it, and not the same text under another id', async () => {
    desk.write('in.csv', 'ticket,text\nT1,a\nT2,zq7mark');
    await desk.run();
    await desk.run('--id', 'ticket');
    expect([(await forget('--id', 'T2')).status, await holding('zq7mark')]).toEqual([0, []]);
    desk.write('in.csv', 'ticket,text\nT3,a');
    await desk.run('--id', 'ticket');
    await forget('--id', 'T3');
    expect(await holding('"T1"')).toHaveLength(1);
  });

  test('a number that meant different rows is refused, until a run is named', async () => {
    for (const rows of [['kept', 'zq7mark'], ['zq7mark']]) {
      desk.rows(rows);
      await desk.run();
    }
    const { status, json, stderr } = await forget('--id', '1');
    expect([status, json.objects]).toEqual([1, []]);
    const [, newest] = /number of different requests in runs (\S+), .*--run RUN/.exec(stderr) ?? [];
    expect((await forget('--id', '1', '--run', 'other')).json.error).toContain('There is no stored run "other"');
    expect((await forget('--id', '1', '--run', newest)).status).toBe(0);
    expect([await holding('zq7mark'), (await holding('Re: kept')).length]).toEqual([[], 1]);
  });

  test('a number that two batches have is refused', async () => {
    desk.rows(['a']);
    await desk.run();
    const batches = join(desk.folder, STATE, 'batch');
    cpSync(join(batches, readdirSync(batches)[0]), join(batches, 'other'), { recursive: true });
    expect((await forget('--id', '1')).json.error).toContain('has a row of that number; name one with --run');
    expect(await holding('Re: a')).toHaveLength(2);
  });

  test('names the runs in which a row cannot be traced', async () => {
    for (const [text, ...flags] of [['old', '--no-id'], ['new']]) {
      desk.write('in.csv', `id,text\nT1,${text}`);
      await desk.run(...flags);
    }
    expect((await forget('--id', 'T1')).json.unreachable.at(-1)).toMatch(/^run \S+ of .* with --run RUN/);
  });

  test("a row's id is not taken for another group's key", async () => {
    desk.write('in.csv', 'id,stars,text\n1,2,kept\n2,1,zq7mark');
    desk.properties({ Messages: [{ role: 'user', content: '{{ rows | map: "text" | join: "" }}' }] });
    await desk.run('--group-by', 'stars');
    expect([(await forget('--id', '2')).status, await holding('zq7mark')]).toEqual([0, []]);
    expect((await forget('--id', '2')).stderr).toContain("is a group's key");
    expect(await holding('Re: kept')).toHaveLength(1);
    await forget('--id', '2', '--run', 'all');
    expect(await holding('Re: kept')).toEqual([]);
  });

  describe('of release 0.1.0, which kept no ids', () => {
    const released = (...flags) =>
      cli(['batch', 'in.csv', '--properties', 'p.json', '--out', 'out.csv', '--json', ...flags], {
        cwd: desk.folder,
        env: { OPENAI_BASE_URL: RELEASED_URL },
      });
    beforeEach(() => {
      cpSync(join(__dirname, '../fixtures/v1/state'), join(desk.folder, STATE), { recursive: true });
      desk.write('p.json', JSON.stringify(RELEASED_PROPERTIES));
    });

    test("a row's number finds its answer", async () => {
      expect((await forget('--id', '2')).status).toBe(0);
      desk.rows(['a', 'a']);
      expect([await holding('first b'), (await released()).json.reused]).toEqual([[], 2]);
    });

    test('so does the id that a later run gives the row', async () => {
      desk.write('in.csv', 'id,text\nx,a\nwho,b\ny,a');
      await released();
      expect([(await forget('--id', 'who')).status, await holding('first b')]).toEqual([0, []]);
    });

    /** Results with these ids for the stored answers, which are in the order of their rows. */
    async function writeResults(ids) {
      const [path] = await holding('first b');
      const answers = linesOf(readFileSync(path), AnswerLine).toSorted((one, other) => one.row - other.row);
      const rows = answers.map((line, row) => ({ id: ids[row], content: line.parse()?.choices[0].message.content }));
      const lines = rows.filter(({ id }) => id).map((row) => JSON.stringify({ ...row, status: 'succeeded' }));
      desk.write('old.jsonl', lines.join('\n'));
    }

    test.each([
      ['has the row', ['x', 'who', 'y']],
      ['no longer has it', ['x', '', 'y']],
    ])('another id fails, until a file of results that %s tells the answers apart', async (_, ids) => {
      await writeResults(ids);
      const { status, json } = await forget('--id', 'who');
      expect([status, json.unreachable.at(-1)]).toEqual([1, expect.stringContaining('add --results FILE')]);
      expect((await forget('--id', 'who', '--results', 'old.jsonl')).status).toBe(0);
      desk.rows(['a', 'a']);
      expect([await holding('first b'), (await released()).json.reused]).toEqual([[], 2]);
    });

    test.each([
      ['numbers its rows', ['1', '2', '3'], 'numbers its rows'],
      ['shares one answer by chance', ['x'], 'may be among them'],
    ])('a file that %s erases nothing', async (_, ids, message) => {
      await writeResults(ids);
      const { status, stdout, stderr } = await forget('--id', 'who', '--results', 'old.jsonl');
      expect([status === 0, stdout + stderr]).toEqual([false, expect.stringContaining(message)]);
      desk.rows(['a', 'b', 'a']);
      expect((await released()).json.reused).toBe(3);
    });
  });

  test.each([
    [['--state', 'nowhere', '--id', 'a'], 'nowhere is not a folder'],
    [['--state', '.'], 'No row is named'],
    [['--id', 'a'], 'Name a stack'],
  ])('refuses %j', async (args, message) => expect((await here('forget', ...args)).json.error).toContain(message));
});

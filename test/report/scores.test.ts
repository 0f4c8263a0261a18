import { promptOf, useBatch } from '../support/batch';
import { callsTool, fails, says } from '../support/fake-model';
import { dataOf } from './support';

const desk = useBatch();
const report = () => dataOf(desk.read('out.report.html'));

test('a field that is compared with a column gets its accuracy, classes and confusions', async () => {
  desk.write('in.csv', 'text,label\ncat,cat\ncat,cat\ndog,cat\ndog,dog\nnone,dog\nbad,dog');
  desk.model.reply((request) => {
    const text = promptOf(request);
    return text === 'bad' ? fails(400) : says(JSON.stringify({ ok: true, pet: text === 'none' ? undefined : text }));
  });
  const { json } = await desk.run('--expect', 'ok=true', '--expect', 'pet={{ label }}');
  expect(json.scores).toEqual([{ field: 'pet', answers: 5, correct: 3, accuracy: 0.6 }]);
  expect(json).not.toHaveProperty('breakdown');
  expect(report().scores).toMatchObject([
    {
      classes: [
        { label: 'cat', expected: 3, correct: 2, got: 2 },
        { label: 'dog', expected: 2, correct: 1, got: 2 },
      ],
      confusions: [
        { expected: 'cat', got: 'dog', count: 1 },
        { expected: 'dog', got: '(no value)', count: 1 },
      ],
    },
  ]);
  expect(report().rows[2].labels).toEqual([['cat', 'dog']]);
});

test("a tool's arguments are scored and counted too", async () => {
  desk.write('in.csv', 'text,label\na,1\nb,1\nc,2');
  desk.properties({ Tools: [{ type: 'function', function: { name: 'rate' } }] });
  desk.model.reply(callsTool('rate', { stars: 1 }));
  const flags = ['--properties', 'p.json', '--out', 'out.csv', '--expect', 'stars={{ label }}'];
  expect((await desk.command('in.csv', ...flags).finished).stdout).toContain(
    'Accuracy 66.7% for stars, 2 of 3 answers',
  );
  expect(report().fields).toMatchObject([{ name: 'stars', values: [{ value: 1, count: 3 }] }]);
});

test('--expect-equals wants the whole text, apart from white space', async () => {
  desk.write('in.csv', 'text,label\nspam,spam\nnot spam,spam\nSpam,spam\nham,');
  desk.model.reply((request) => says(` ${promptOf(request)}\n`));
  const { json } = await desk.run('--expect-equals', '{{ label }}');
  expect(desk.results().map(({ unmet }) => unmet)).toEqual([
    [],
    ['expected the text to be "spam", got "not spam"'],
    ['expected the text to be "spam", got "Spam"'],
    ['expected the text to be "", got "ham"'],
  ]);
  expect(json.scores).toEqual([{ answers: 4, correct: 1, accuracy: 0.25 }]);
  expect((await desk.run('--expect-equals', ' ')).stderr).toContain('has empty text');
});

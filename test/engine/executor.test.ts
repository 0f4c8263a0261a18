import { Breaker } from '../../core/engine/executor/breaker';
import { BudgetReservations } from '../../core/engine/executor/budget';
import { Quoter } from '../../core/engine/executor/charges';
import { Executor } from '../../core/engine/executor/executor';
import { RunningTask } from '../../core/engine/executor/running-task';
import { callOf } from '../../core/engine/tasks/task';
import { numbered } from '../support/batch';
import { answers, failsAs, misses, settle, textOf, useEngine } from './support';

const engine = useEngine();
const call = (content, model = 'first') => callOf({ model, messages: [{ role: 'user', content }] });
const contentOf = ({ answer }) => answer.completion.choices[0].message.content;

/** Returns how the executor ended, and each task's result. */
async function execute(tasks, options = {}) {
  const running = tasks.map((task) => new RunningTask(task));
  const unstarted = [...running];
  const done = new Set();
  const source = {
    get isDone() {
      return done.size === running.length;
    },
    next: () => unstarted.shift(),
    onTry: (task, { next }) => next === 'done' && done.add(task),
  };
  const executor = new Executor(
    source,
    {
      spec: engine.newRun().spec,
      timeoutMs: () => 1000,
      maxInFlight: 10,
      quoter: new Quoter(() => undefined),
      budget: new BudgetReservations({}, { tokens: 0, usd: 0 }),
      breaker: new Breaker(false, 0),
      immediateRetries: 0,
      ...options,
    },
    engine.ports([]),
  );
  const ending = await settle(executor.run());
  return { ending, results: running.map((task) => (done.has(task) ? task.result : undefined)) };
}

function* askOnce(only) {
  return yield only;
}

function* tryAgainOnce(text) {
  const first = yield* askOnce(call(text));
  return first.answer
    ? first
    : yield* askOnce(call(`${text}, not ${first.reply.completion.choices[0].message.content}`));
}

test('a task may take several calls, each of which it chooses from the replies so far', async () => {
  engine.reply = (request) => (textOf(request) === 'a' ? misses('schema_mismatch', 'prose') : answers('Fine'));
  const { results } = await execute([tryAgainOnce('a'), tryAgainOnce('b')]);
  expect(results.map(contentOf)).toEqual(['Fine', 'Fine']);
  expect(engine.asked()).toEqual(['a', 'b', 'a, not prose']);
});

test('one call may serve several requests', async () => {
  function* together(texts) {
    return contentOf(yield call(texts.join('+'))).split('+');
  }
  expect((await execute([together(['a', 'b', 'c'])])).results).toEqual([['Re: a', 'b', 'c']]);
  expect(engine.calls).toHaveLength(1);
});

test('replaying its stored tries brings a task to the call that it had reached', () => {
  const task = new RunningTask(tryAgainOnce('a'));
  const { failure, reply } = misses('schema_mismatch', 'prose');
  task.replay([
    { row: 0, failure, reply: reply.text, next: 'call' },
    { row: 0, failure: failsAs('server_error').failure, next: 'retry' },
  ]);
  expect([textOf(task.call.request), task.tries]).toEqual(['a, not prose', 1]);
});

test.each([
  ['bad_request', 1],
  ['timed_out', 2],
  ['unreachable', 5],
  ['server_error', 10],
])('a call that keeps failing as %s is made %i times, and its task sees only the last', async (code, tries) => {
  engine.reply = () => failsAs(code);
  const { results } = await execute([askOnce(call('a'))]);
  expect([results[0].failure.code, engine.calls.length]).toEqual([code, tries]);
});

test('waits between tries double, and never undercut Retry-After', async () => {
  engine.reply = () => failsAs('unreachable', { retryAfterMs: engine.calls.length === 1 ? 7000 : undefined });
  await execute([askOnce(call('a'))]);
  const waits = engine.calls.slice(1).map(({ at }, index) => at - engine.calls[index].at - 10);
  expect(waits[0]).toBe(7000);
  for (const [index, most] of [1000, 2000, 4000].entries()) {
    expect(waits[index + 1]).toBeGreaterThanOrEqual(most / 2 - 1);
    expect(waits[index + 1]).toBeLessThanOrEqual(most + 1);
  }
});

test('throttling uses up no tries', async () => {
  engine.reply = () => (engine.calls.length <= 20 ? failsAs('throttled') : answers('At last'));
  expect((await execute([askOnce(call('a'))])).results.map(contentOf)).toEqual(['At last']);
});

test("one model's Retry-After does not hold back a call that follows it for another", async () => {
  const start = Date.now();
  engine.reply = ({ model }) =>
    model === 'busy' && Date.now() < start + 1000 ? failsAs('throttled', { retryAfterMs: 60_000 }) : answers('Hi');
  await execute([askOnce(call('a', 'busy')), ...numbered(30).map((text) => askOnce(call(text)))]);
  expect(engine.calls.filter(({ at }) => at > start + 30_000).map(({ request }) => request.model)).toEqual(['busy']);
});

test('a failure of the endpoint ends it, and leaves its task open', async () => {
  engine.reply = () => failsAs('no_credit');
  expect(await execute([askOnce(call('a'))])).toMatchObject({
    ending: { kind: 'failure', failure: { code: 'no_credit' } },
    results: [undefined],
  });
});

test('where waiting is billed, it hands a long wait to its caller', async () => {
  engine.reply = () => failsAs('throttled', { retryAfterMs: 90_000 });
  const { ending } = await execute([askOnce(call('a'))], { isWaitingBilled: true });
  expect(ending).toEqual({ kind: 'paused', waitSeconds: 90 });
});

import { newRunId } from '../../core/contracts/run-id';
import { advance } from '../../core/engine/run/advance';
import { jsonLines } from '../support/batch';
import { completion } from '../support/fake-model';

/** A `Store` in a map. */
class MemoryStore {
  readonly objects = new Map<string, Buffer>();
  /** Sees each write first, and may throw. */
  onWrite = (_key) => {};

  read = async (key) => this.objects.get(key);
  address = (key) => `memory:${key}`;
  write = async (key, body) => {
    this.onWrite(key);
    this.objects.set(key, Buffer.from(body));
  };
  create = async (key, body) => !this.objects.has(key) && Boolean(this.objects.set(key, Buffer.from(body)));
  upload = async (key, body) => this.write(key, Buffer.concat((await body.toArray()).map((each) => Buffer.from(each))));
  under = (prefix) => [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort();
  list = async (prefix, limit?) =>
    this.under(prefix)
      .slice(0, limit)
      .map((key) => ({ key, size: this.objects.get(key)?.length ?? 0 }));
  folders = async (prefix) => [
    ...new Set(this.under(prefix).flatMap((key) => /^[^/]+(?=\/)/.exec(key.slice(prefix.length)) ?? [])),
  ];
  remove = async (prefix) => {
    for (const key of this.under(prefix)) this.objects.delete(key);
  };
}

export const usageOf = (inputTokens = 12, outputTokens = 5) => ({
  inputTokens,
  outputTokens,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  reasoningTokens: 0,
});
const decoded = (content) => ({ completion: completion(content), text: JSON.stringify(completion(content)) });
export const answers = (content, usage = usageOf()) => ({ headers: {}, usage, answer: decoded(content) });
export const failsAs = (code, more = {}) => ({ headers: {}, failure: { code, summary: `It was ${code}`, ...more } });
/** A reply that is paid for, and is no answer. */
export const misses = (code, content) => ({
  ...failsAs(code, { detail: 'why' }),
  usage: usageOf(),
  reply: decoded(content),
});
export const textOf = (request) => request.messages[0].content;
export const after = (milliseconds, value?) => new Promise((resolve) => setTimeout(resolve, milliseconds, value));

/** Lets the fake clock run until the promise settles. */
export async function settle<Result>(promise: Promise<Result>, limitMs = 6 * 3_600_000) {
  let isPending = true;
  const done = () => {
    isPending = false;
  };
  promise.then(done, done);
  for (const end = Date.now() + limitMs; isPending; await jest.advanceTimersToNextTimerAsync()) {
    if (Date.now() > end) throw new Error('It never ended');
  }
  return promise;
}

/** Gives each test a fake clock, a store in memory and a model that echoes after 100 ms. */
export function useEngine() {
  const engine = {
    store: new MemoryStore(),
    calls: [] as any[],
    events: [] as any[],
    /** From a request to its outcome. */
    reply: undefined as any,
    asked: () => engine.calls.map(({ request }) => textOf(request)),
    results: () => jsonLines(engine.store.objects.get('results')?.toString()),

    connect: (endpoint) => ({
      replyBytes: 0,
      async call(request, options) {
        engine.calls.push({ request, endpoint, at: Date.now() });
        const outcome = await engine.reply(request, options);
        return after(outcome.failure && !outcome.usage ? 10 : 100, outcome);
      },
      close: async () => {},
    }),

    ports(texts, more = {}): any {
      const { store } = engine;
      const body = Buffer.from(texts.map((text) => JSON.stringify({ text })).join('\n'));
      const file = {
        name: 'in.jsonl',
        size: body.length,
        async *stream() {
          yield body;
        },
      };
      const places = { results: { store, key: 'results' }, failed: { store, key: 'failed' } };
      return {
        store,
        connect: engine.connect,
        maxInFlight: 100,
        openDataset: async () => ({ files: [file], folder: false }),
        output: { format: 'flat', part: async () => places },
        isStopped: async () => false,
        onEvent: (event) => engine.events.push(event),
        ...more,
      };
    },

    newRun({ properties = {}, ...spec }: any = {}, more = {}): any {
      jest.advanceTimersByTime(1);
      return {
        id: newRunId(),
        attempt: 1,
        startedAt: Date.now(),
        howToResume: 'resume',
        hasDataset: true,
        step: 'prepare',
        spec: {
          endpoint: { protocol: 'chat', baseUrl: 'http://127.0.0.1:9/v1' },
          properties: {
            Model: 'first',
            MaxTokens: 20,
            Messages: [{ role: 'user', content: '{{ text }}' }],
            ...properties,
          },
          price: { input: 1, output: 2 },
          budget: {},
          lanes: 1,
          timeoutSeconds: 60,
          ...spec,
        },
        ...more,
      };
    },

    /** A host: it loops over `advance`, with a run's lanes side by side. `portsOf` is asked at every step. */
    drive(first, portsOf) {
      const until = async (run, isLast) => {
        const next = await advance(run, portsOf(run));
        if (next.waitMs) await after(next.waitMs);
        return isLast(next) ? next : until(next, isLast);
      };
      const whole = async (start) => {
        const run = await until(start, ({ step }) => step === 'work' || step === 'done');
        if (run.summary) return run.summary;
        const lanes = Array.from({ length: run.lanes }, (_, lane) =>
          until({ ...run, lane }, ({ step }) => step !== 'work'),
        );
        await Promise.all(lanes);
        return whole({ ...run, step: 'prepare' });
      };
      return settle<any>(whole(first));
    },

    run: (texts, spec = {}, more = {}) => engine.drive(engine.newRun(spec, more), () => engine.ports(texts)),
  };
  beforeEach(() => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'], now: Date.UTC(2027, 0, 15) });
    Object.assign(engine, { store: new MemoryStore(), calls: [], events: [] });
    engine.reply = (request) => answers(`Re: ${textOf(request)}`);
  });
  afterEach(() => jest.useRealTimers());
  return engine;
}

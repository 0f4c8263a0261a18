import { close, createReadStream, openSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { DEFAULT_STATE, type RunSpec } from '../contracts/run';
import { localDataset } from '../datasets/local';
import { DATASET_FORMATS, sourceName } from '../datasets/options';
import { UserError } from '../errors';
import { limitDepth } from '../json-depth';
import { progressCounter, rowsDone } from '../results/progress';
import { FolderStore, openState } from '../storage/folder-store';
import { batchRoot } from '../storage/layout';
import type { Batch, BatchOptions, ResultRow } from './api';
import { runLocally } from './local/run-locally';
import { amount, answeringSpecOf, callOptions, parseOptions, price, savings, withCode } from './options';
import { requestMaker } from './prepare/requests';

const CALL_TIMEOUT_SECONDS = 600;
const isIterable = (rows: unknown): boolean => Symbol.iterator in Object(rows) || Symbol.asyncIterator in Object(rows);

const batchOptions = callOptions.extend({
  rows: z.custom<BatchOptions['rows']>(isIterable, 'give a path, an array or an async iterable'),
  state: z.string().min(1).default(DEFAULT_STATE),
  dataset: z
    .strictObject({
      format: z.enum(DATASET_FORMATS),
      encoding: z.string(),
      escape: z.string(),
      sheet: z.string(),
      records: z.string(),
      attachmentRoot: z.string(),
    })
    .partial()
    .default({}),
  sample: z.strictObject({ rows: z.int().positive(), seed: z.int().default(0) }).optional(),
  where: z.string().optional(),
  groupBy: z.array(z.string()).optional(),
  idColumn: z.string().optional(),
  carry: z.array(z.string()).optional(),
  budget: z.strictObject({ usd: amount.optional(), tokens: amount.optional() }).default({}),
  price,
  savings: savings.optional(),
  dedupe: z.boolean().optional(),
  retryFailed: z.boolean().optional(),
  maxInputTokens: amount.optional(),
  tolerance: z.union([z.strictObject({ count: amount }), z.strictObject({ share: amount.max(1) })]).optional(),
  fresh: z.boolean().optional(),
  onProgress: z.custom<BatchOptions['onProgress']>((value) => typeof value === 'function').optional(),
});

/** Closes the files of results that nobody read. */
const unread = new FinalizationRegistry<number>((file) => close(file));

/**
 * Asks a model once per row, as the `batch` command does, and shares that command's stored answers.
 * It throws a UserError only if the run cannot start; the summary says how it ended.
 */
export async function runBatch(options: BatchOptions): Promise<Batch> {
  const { rows, dataset: reading, state, fresh, signal, onProgress, ...given } = parseOptions(batchOptions, options);
  const { spec: answering, readSecret } = answeringSpecOf(given);
  const spec: RunSpec = {
    ...given,
    ...answering,
    fallbacks: answering.fallbacks,
    savings: answering.savings,
    lanes: 1,
    timeoutSeconds: CALL_TIMEOUT_SECONDS,
  };
  withCode('invalid_properties', () => requestMaker(spec));

  const scratch = new FolderStore(await mkdtemp(join(tmpdir(), 'chat-completions-')));
  // An error in the caller's callback stops the run, which keeps its answers, and is then thrown.
  const failed = new AbortController();
  const progressAfter = progressCounter();
  try {
    // An iterable can be read only once, and a reader may need its rows twice.
    if (typeof rows !== 'string') await scratch.upload('rows.jsonl', asJsonLines(rows, signal));
    const path = typeof rows === 'string' ? rows : scratch.address('rows.jsonl');
    const dataset = await localDataset(path, { ...reading, isCopy: typeof rows !== 'string' });
    const places = { results: { store: scratch, key: 'results' }, failed: { store: scratch, key: 'failed' } };
    const summary = await runLocally(
      { spec, hasDataset: true, fresh, source: sourceName(await realpath(path), reading) },
      {
        store: openState(state, batchRoot(spec.endpoint)),
        readSecret,
        stop: AbortSignal.any([failed.signal, ...(signal ? [signal] : [])]),
        openDataset: async () => dataset,
        output: { format: 'flat', part: async () => places },
        onEvent(event) {
          if (event.kind !== 'progress') return;
          const progress = progressAfter(event);
          const { failed: failures, usd } = progress.counts;
          const done = rowsDone(progress);
          try {
            onProgress?.({ rows: progress.rows, done, failed: failures, usd: progress.isPriced ? usd : undefined });
          } catch (error) {
            failed.abort(error);
          }
        },
      },
    );
    failed.signal.throwIfAborted();
    // An open file can be read after it is removed, so nothing is left behind if the results never are.
    const file = openSync(scratch.address('results'), 'r');
    const results: AsyncIterable<ResultRow> = readResults(file, () => unread.unregister(results));
    unread.register(results, file, results);
    return { summary, results };
  } catch (error) {
    throw error instanceof Error && 'syscall' in error ? new UserError(error.message, { cause: error }) : error;
  } finally {
    await scratch.remove('');
  }
}

async function* asJsonLines(
  rows: Iterable<object> | AsyncIterable<object>,
  signal?: AbortSignal,
): AsyncIterable<string> {
  let lines = '';
  for await (const row of rows) {
    if (signal?.aborted) throw new UserError('Stopped while the rows were read; nothing was sent', { code: 'aborted' });
    lines += `${JSON.stringify(limitDepth(row), (_, value) => (typeof value === 'bigint' ? String(value) : value))}\n`;
    if (lines.length < 2 ** 16) continue;
    yield lines;
    lines = '';
  }
  yield lines;
}

/** The stream closes the file, however the reading ends. */
async function* readResults(file: number, onStart: () => void): AsyncIterable<ResultRow> {
  onStart();
  let rest = '';
  for await (const text of createReadStream('', { fd: file, encoding: 'utf8' })) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() as string;
    for (const line of lines) yield JSON.parse(line);
  }
}

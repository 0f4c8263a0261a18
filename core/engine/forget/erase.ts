import pMap from 'p-map';
import { isObject, objectsIn, parseJson } from '../../json';
import { FORGOTTEN_ID } from '../../results/result-file';
import { findBatchRecord, readBatchCalls } from '../../storage/batch-files';
import { ANSWER_FILE, type ChunkFolder, JOB_KEYS } from '../../storage/layout';
import { IdLine, linesOf, RowLine } from '../../storage/lines';
import { STORE_CONCURRENCY } from '../../storage/run-files';
import type { StoredObject } from '../../storage/store';
import { NO_REQUEST } from '../prepare/key-index';
import { chunkIds, chunkKeys } from './chunk-ids';
import type { Edits } from './edits';
import type { Found } from './find';
import { reportWithout, withoutQuotes } from './quotes';

const TOMBSTONE = { id: FORGOTTEN_ID, error: 'The row was forgotten' };

/** Erases what was found of a run. Its ids go last, so that after a crash the same rows are found again. */
export async function eraseRows(edits: Edits, run: Found): Promise<void> {
  const { files, prepared, places, variables } = run;
  const forgotten = [...places.values()].reduce((sum, rows) => sum + rows.size, run.forgotten);
  const { keys } = files;
  await keepIds(edits, run);
  await eraseQuotes(edits, run);
  for (const key of Object.values(run.request?.input.inbox ?? {})) await removeAll(edits, key);
  if (prepared?.stage !== 'ready' && !(await edits.store.list(keys.folder('answers'), 1)).length) {
    // Nothing was sent, and a resume starts over.
    for (const name of ['reused', 'failures', 'rows', 'keys'] as const) await removeAll(edits, keys.folder(name));
    await removeAll(edits, keys.record('plan'));
    return removeAll(edits, keys.folder('ids'));
  }
  await pMap(places, ([chunk, rows]) => eraseInChunk(edits, run, chunk, rows), { concurrency: 2 });
  if (prepared?.duplicates) await releaseDuplicates(edits, run);
  await eraseInBatches(edits, run);
  await eraseResults(edits, run);
  await edits.record(keys.record('plan'), (plan) => ({
    ...plan,
    // Version 1 has its own name for these.
    [plan.version === 1 ? 'problems' : 'errors']: [],
    spec: { ...prepared?.spec, ...(variables && { variables }) },
    forgotten,
  }));
  for (const [chunk, rows] of places)
    await edits.lines(keys.chunk('ids', chunk), (line, row) =>
      rows.has(row) ? IdLine.format(FORGOTTEN_ID).trim() : line,
    );
}

/** Erasing changes the files that a run of 0.1.0 has its ids in, so they are copied first. */
async function keepIds(edits: Edits, run: Found): Promise<void> {
  for await (const { chunk, lines, areStored } of chunkIds(edits.target, run)) {
    if (lines && !areStored)
      await edits.add(run.files.keys.chunk('ids', chunk), lines.map(([id]) => IdLine.format(id)).join(''));
  }
}

async function eraseInChunk(edits: Edits, { files }: Found, chunk: number, rows: Set<number>): Promise<void> {
  const { store, keys } = files;
  const eachPart = async (folders: string[], rowOf: (line: string) => number): Promise<void> => {
    const parts = await Promise.all(folders.map((name) => store.list(keys.chunk(name as ChunkFolder, chunk, ''))));
    const erase = ({ key }: StoredObject) => edits.lines(key, (line) => (rows.has(rowOf(line)) ? undefined : line));
    await pMap(parts.flat(), erase, { concurrency: STORE_CONCURRENCY });
  };
  const ofAttempts = async (name: string): Promise<string[]> =>
    (await store.folders(keys.folder(name as ChunkFolder))).map((attempt) => `${name}/${attempt}`);
  // The row is read from a line's start, so that a damaged line goes too.
  await eachPart(['answers', 'reused', ...(await ofAttempts('shared/answers'))], (line) => Number.parseInt(line, 10));
  await eachPart([...(await ofAttempts('failures')), ...(await ofAttempts('shared/failures'))], (line) =>
    Number(Object(parseJson(line)).row ?? /"row":(\d+)/.exec(line)?.[1]),
  );
  await edits.lines(keys.chunk('rows', chunk), (line, row) =>
    rows.has(row) ? RowLine.format(line.slice(0, line.indexOf('\t')), TOMBSTONE, '').slice(0, -1) : line,
  );
}

/** Identical rows wait for the answer of the first of them. Where that one is erased, a resume must ask them itself. */
async function releaseDuplicates(edits: Edits, run: Found): Promise<void> {
  const erased = new Set<string | undefined>();
  for (const [chunk, rows] of run.places) {
    const keyOf = await chunkKeys(run, chunk);
    for (const row of rows) erased.add(keyOf(row));
  }
  for (const chunk of run.prepared?.chunks.keys() ?? []) {
    await edits.lines(run.files.keys.chunk('rows', chunk), (text) => {
      const [key = '', facts = '', ...rest] = text.split('\t');
      // The key of the first is their request's hash, and then zeros.
      if (!erased.has(key.slice(0, NO_REQUEST.length).padEnd(key.length, '0'))) return text;
      return [key, JSON.stringify({ ...JSON.parse(facts), isDuplicate: undefined }), ...rest].join('\t');
    });
  }
}

/** A row that its open batch no longer lists is passed over when the provider's results come. */
async function eraseInBatches(edits: Edits, { files, places }: Found): Promise<void> {
  const { store } = edits;
  const record = await findBatchRecord(store);
  const open = record?.open.map(({ name }) => name) ?? [];
  for (const batch of record?.run === files.id ? open : []) {
    // The answers of a pack are told apart by their order, so the whole pack goes, and its other rows are asked again.
    const calls = await readBatchCalls(store, batch);
    const isErased = (call: string) => calls.get(call)?.some(({ chunk, row }) => places.get(chunk)?.has(row));
    for (const { key } of await store.list(`${JOB_KEYS.bedrockBatches}${batch}/`))
      await edits.lines(key, (line) => (isErased(Object(parseJson(line)).recordId) ? undefined : line));
    await edits.lines(JOB_KEYS.batch(batch, 'rows'), (line) => {
      const { id, call = id } = (linesOf(Buffer.from(line), RowLine)[0] as RowLine).facts;
      return isErased(call) ? undefined : line;
    });
  }
  // Nothing says whose rows are in what an ended batch left behind.
  for (const prefix of [JOB_KEYS.batches, JOB_KEYS.bedrockBatches])
    for (const batch of await store.folders(prefix))
      if (!open.includes(batch)) await removeAll(edits, `${prefix}${batch}/`);
}

async function eraseResults(edits: Edits, { files: { store, keys }, request, ids }: Found): Promise<void> {
  for (const folder of [request && keys.results(request), keys.report('failed/')])
    for (const { key } of folder ? await store.list(folder) : []) await edits.resultRows(key, ids);
  const whole = new Set([keys.report(ANSWER_FILE), ...[...ids].map((id) => keys.largeRow(id))]);
  for (const { key } of await store.list(keys.report())) if (whole.has(key)) await edits.remove(key);
  // A document's id is its name.
  await edits.record(keys.record('dataset'), (listing) => ({
    ...listing,
    objects: objectsIn(listing.objects).filter(({ name }) => !ids.has(name as string)),
  }));
}

export async function eraseQuotes(edits: Edits, { files, request, ids }: Found): Promise<void> {
  const { store, keys } = files;
  const attempts = Array.from({ length: request?.attempt ?? 1 }, (_, index) => index + 1);
  const lanes = (await store.list(keys.folder('lanes'))).map(({ key }) => key);
  const collected = attempts.map((attempt) => keys.record(`collected-${attempt}`));
  for (const key of [keys.report('summary.json'), ...collected, ...lanes])
    await edits.record(key, (record) => withoutQuotes(record, ids));
  await edits.record(JOB_KEYS.batchRecord, (record) =>
    isObject(record) && record.run === files.id ? withoutQuotes(record, ids) : record,
  );
  await edits.text(keys.report('report.html'), (page) => reportWithout(page, ids));
  for (const attempt of attempts) await edits.text(keys.marker(`error-${attempt}.txt`), () => '');
}

/** Removes an object, or all in a folder, where there is any. */
async function removeAll(edits: Edits, place: string): Promise<void> {
  const folder = place.slice(0, place.lastIndexOf('/') + 1);
  for (const { key } of await edits.store.list(folder))
    if (key === place || key.startsWith(place.replace(/\/?$/, '/'))) await edits.remove(key);
}

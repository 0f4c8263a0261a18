import type { Cursor } from '../../core/contracts/steps';
import { collect } from '../../core/results/collect';
import { newTotals, type Totals } from '../../core/results/totals';
import { type JobRun, partName } from '../../core/storage/job-files';
import { readRecord, writeRecord } from '../../core/storage/store';
import { JobBatches, secondsOf } from './batches';
import { type Clock, store } from './job';
import { areLanesBusy, runOf } from './turn';

interface Collected {
  readonly version: 1;
  /** The first chunk that is in no results file yet. */
  readonly chunk: number;
  readonly totals: Totals;
  /** The keys of the results so far. */
  readonly parts: string[];
}

/** Writes the results, a file per call, whatever happened to the run. */
export async function collectResults(cursor: Cursor, clock: Clock): Promise<Cursor> {
  const { shouldPause } = clock;
  const { run, request } = await runOf(cursor);
  const { attempt, job: spec } = request;
  // When one lane has crashed for good, the others are still at work.
  if (cursor.error) await run.requestStop(attempt);
  if (await areLanesBusy()) return { ...cursor, next: 'collect', waitSeconds: 2 };
  const wait = await new JobBatches(run, request, clock).cancel();
  if (wait) return { ...cursor, next: 'collect', waitSeconds: secondsOf(wait) };
  const plan = await run.findPlan();
  if (plan?.stage !== 'ready') return { ...cursor, next: 'finish', waitSeconds: 0 };

  const earlier = await findCollected(run, attempt);
  const prefixes = { results: run.resultsPrefix(request), failed: run.reportKey('failed/') };
  const { chunk: first, totals, parts } = earlier ?? { chunk: 0, totals: newTotals(), parts: [] as string[] };
  let chunk = first;
  if (earlier?.chunk !== plan.chunks.length) {
    if (!earlier) await store.remove(prefixes.failed);
    const name = partName(first, spec.resultFormat);
    const places = { results: { store, key: prefixes.results + name }, failed: { store, key: prefixes.failed + name } };
    chunk = await collect(run, plan, first, totals, { attempt, format: spec.resultFormat, ...places, shouldPause });
    parts.push(places.results.key);
    await writeRecord<Collected>(store, collectedKey(run, attempt), { version: 1, chunk, totals, parts });
  }
  // An earlier attempt's results may be the latest, so they stay until this one's stand in their place.
  for (const { key } of chunk === plan.chunks.length ? await store.list(prefixes.results) : []) {
    if (!parts.includes(key)) await store.remove(key);
  }
  return { ...cursor, next: chunk < plan.chunks.length ? 'collect' : 'finish', waitSeconds: 0 };
}

export function findCollected(run: JobRun, attempt: number): Promise<Collected | undefined> {
  return readRecord<Collected>(store, collectedKey(run, attempt), 1);
}

function collectedKey(run: JobRun, attempt: number): string {
  return run.key(`collected-${attempt}.json`);
}

// A run and its resumes share one budget and their answers. A resume that names the run is its next attempt, on its
// stored rows. One that is recognised by its source has read the rows again, and joins the run's series.

import { hash } from 'node:crypto';
import { UserError } from '../../errors';
import { type Budget, isLimited } from '../../providers/prices/spend';
import { Account } from '../../storage/account';
import { JOB_KEYS } from '../../storage/layout';
import { canKeepDollarBudget, type PreparedRun, type ReuseCursor, reusedRows } from '../../storage/records/prepared';
import type { Summary } from '../../storage/records/summary';
import { RunFiles } from '../../storage/run-files';
import { readRecord, type Store, unlessDamaged, writeRecord } from '../../storage/store';
import { newReuseCursor } from '../prepare/reuse-window';
import type { Run, RunSettings } from './run';

const START_ANEW = 'start a new run, which reuses the answers so far';

interface SeriesRecord {
  readonly version: 1;
  /** Names the dataset's path together with what is asked of its rows. */
  readonly source: string;
  readonly fingerprint: string;
  readonly fresh: boolean;
  /** Every row was tried, and some failed. Only the very same requests go on from there. */
  readonly reachedEnd?: boolean;
}

/** What a new run takes over from earlier ones. */
interface EarlierWork {
  readonly fresh: boolean;
  /** The first run of the unfinished series that it resumes. */
  readonly series?: string;
  /** The unfinished series that it replaces. */
  readonly replaced: string[];
  readonly reuse: ReuseCursor;
}

/** It only reads, so that an estimate can ask too. */
export async function findEarlierWork(
  store: Store,
  settings: RunSettings,
  fingerprint?: string,
  ownId?: string,
): Promise<EarlierWork> {
  const asksAfresh = settings.fresh ?? !settings.hasDataset;
  const source = sourceOf(settings);
  const replaced: string[] = [];
  let fresh = asksAfresh;
  let series: string | undefined;
  for (const first of source ? await store.folders(JOB_KEYS.allSeries) : []) {
    const earlier = await findSeries(store, first);
    if (!earlier) continue;
    const isResume = earlier.fingerprint === fingerprint || (earlier.source === source && !earlier.reachedEnd);
    // An unfinished fresh run stays fresh, or its remaining rows would get the old answers.
    if (isResume && (earlier.fresh || !asksAfresh)) {
      series = first;
      fresh = asksAfresh || (earlier.fresh && !earlier.reachedEnd);
    } else if (isResume || earlier.source === source) replaced.push(first);
  }
  const runs = fresh && !series ? [] : await RunFiles.ids(store);
  const reusable = runs.filter((id) => id !== ownId && (!fresh || id >= (series as string)));
  return { fresh, series, replaced, reuse: await newReuseCursor(store, reusable, settings.reuseWindow) };
}

/** Puts the run in its series, if it has a source, and returns where to search for its answers. */
export async function joinEarlierWork(store: Store, run: Run, prepared: PreparedRun): Promise<ReuseCursor> {
  const { fingerprint } = prepared;
  const { fresh, series = run.id, replaced, reuse } = await findEarlierWork(store, run, fingerprint, run.id);
  const source = sourceOf(run);
  if (run.sharedBudget) prepared.series = hash('sha256', run.sharedBudget(fingerprint));
  if (!source) return reuse;
  for (const first of replaced) await store.remove(JOB_KEYS.series(first));
  await writeRecord<SeriesRecord>(store, JOB_KEYS.series(series, 'series.json'), {
    version: 1,
    source,
    fingerprint,
    fresh,
  });
  prepared.series = series;
  return reuse;
}

/** Ends the run's series if nothing is left to do, and otherwise records how far it came. */
export async function updateSeries(store: Store, { series }: PreparedRun, { status, skipped }: Summary): Promise<void> {
  const record = series && (await findSeries(store, series));
  if (!series || !record) return;
  if (status === 'succeeded' || status === 'rejected') await store.remove(JOB_KEYS.series(series));
  else await writeRecord(store, JOB_KEYS.series(series, 'series.json'), { ...record, reachedEnd: skipped === 0 });
}

/** Later runs that share this name start with a whole budget. */
export function endSharedBudget(store: Store, name: string): Promise<void> {
  return store.remove(JOB_KEYS.series(hash('sha256', name)));
}

/** The account of the run and its resumes. */
export function accountOf({ store, keys }: RunFiles, prepared: PreparedRun | undefined): Account {
  return new Account(
    store,
    prepared?.series ? JOB_KEYS.series(prepared.series, 'account.json') : keys.record('account'),
  );
}

/** After this, the lanes' records of ended runs are no longer needed. */
export async function settleAllSeries(store: Store): Promise<void> {
  for (const first of await store.folders(JOB_KEYS.allSeries))
    await new Account(store, JOB_KEYS.series(first, 'account.json')).settle();
}

/** A resume keeps the run's requests, but takes up the limits that may have been raised in order to finish it. */
export function underLimitsOf({ spec: { budget, tolerance } }: Run, prepared: PreparedRun): PreparedRun {
  return { ...prepared, spec: { ...prepared.spec, budget, tolerance } };
}

/**
 * Readies a run for its next attempt under `budget`, and says whether that keeps its rows. It throws, saying what to
 * do instead, if going on would break the budget or buy answers that a later run has.
 */
export async function reopen(files: RunFiles, budget: Budget, reusesAnswers: boolean): Promise<boolean> {
  const { store, keys, id } = files;
  const prepared = await files.findPrepared();
  if (prepared?.stage !== 'ready') {
    // Nothing was sent, so it starts over.
    for (const key of [keys.record('plan'), keys.record('dataset'), keys.folder('reused'), keys.folder('failures')])
      await store.remove(key);
    return false;
  }
  if (prepared.rows > 0 && (await store.list(keys.folder('rows'), 1)).length === 0)
    throw new UserError(`The rows of run ${id} are gone; ${START_ANEW}`);
  if ((budget.usd !== undefined && !canKeepDollarBudget(prepared)) || (isLimited(budget) && prepared.isUnbounded))
    throw new UserError(
      `Run ${id} was planned without the price or the caps that the job's budget now needs; ${START_ANEW}`,
    );
  for (const later of reusesAnswers ? (await RunFiles.ids(store)).filter((other) => other > id) : []) {
    const other = await new RunFiles(store, later).findPrepared();
    if (other && (other.fingerprint === prepared.fingerprint || reusedRows(other) > 0))
      throw new UserError(`The later run ${later} may have bought the rows that ${id} lacks; ${START_ANEW}`);
  }
  return true;
}

function sourceOf({ source, spec }: RunSettings): string | undefined {
  const rows = [spec.sample ?? spec.firstRows, ...(spec.where || spec.groupBy ? [spec.where, spec.groupBy] : [])];
  return source && hash('sha256', JSON.stringify([source, spec.properties, spec.model, spec.revision, ...rows]));
}

function findSeries(store: Store, first: string): Promise<SeriesRecord | undefined> {
  return readRecord<SeriesRecord>(store, JOB_KEYS.series(first, 'series.json'), 1).catch(unlessDamaged());
}

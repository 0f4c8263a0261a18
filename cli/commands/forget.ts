import { setTimeout as sleep } from 'node:timers/promises';
import { type ChainLink, chainFrom, type Erasure, forget as forgetRows } from '../../core/engine/forget/forget';
import { nameRuns } from '../../core/engine/forget/meaning';
import { UserError } from '../../core/errors';
import { listNames } from '../../core/json';
import { JOB_KEYS } from '../../core/storage/layout';
import { isLeased, withLease } from '../../core/storage/lease';
import type { Store } from '../../core/storage/store';
import type { AwsFlags } from '../deployed/find';
import { localScope, openFile } from '../forget/local';
import type { Scope } from '../forget/scope';
import { complain, indent, inert, number, printJson, warn } from '../terminal';
import { readText } from '../variables';

const LANE_POLL_MS = 500;
const UNREACHABLE = [
  'the dataset itself: remove the rows there, or the next run asks about them again',
  'messages and parameters that were delivered',
  'what the provider keeps of the requests and answers',
];

interface ForgetFlags extends AwsFlags {
  readonly id?: string[];
  readonly idsFile?: string;
  readonly run?: string[];
  readonly state?: string;
  readonly results?: string;
  readonly dryRun?: boolean;
}

export async function forget(first: string | undefined, job: string | undefined, flags: ForgetFlags): Promise<boolean> {
  const { dryRun: isDryRun = false } = flags;
  const ids = idsOf(flags);
  const results = flags.results === undefined ? undefined : await openFile(flags.results);
  const scope = await scopeOf(first, job, flags);
  const chain = await chainFrom(scope.all, scope.named);
  const starts = chain.filter(({ isNamed }) => isNamed).map(({ target }) => target.label);
  // Jobs that are not chained may use one id for different rows.
  if (flags.state === undefined && starts.length > 1)
    throw new UserError(`Name the job whose rows these are: ${starts.join(', ')}`);

  const { erasures, leftovers } = await withLocks(isDryRun ? [] : chain, scope, async (isLockLost) => ({
    leftovers:
      (await scope.eraseLeftovers?.(
        chain.map(({ target }) => target),
        isDryRun,
      )) ?? [],
    erasures: await forgetRows(chain, { ids, runs: flags.run, isDryRun, results, isLockLost }),
  }));
  const matched = new Set(erasures.flatMap((erasure) => erasure.matched));
  const ambiguous = erasures.flatMap(({ label: job, ambiguous: causes }) =>
    [...causes].map(([id, cause]) => ({ job, id, cause })),
  );
  const notFound = [...ids].filter((id) => !matched.has(id) && !erasures.some((each) => each.ambiguous.has(id)));
  const unreachable = [...UNREACHABLE, ...scope.unreachable, ...erasures.flatMap(gapsOf)];
  const objects = [...erasures.flatMap((erasure) => erasure.objects), ...leftovers];
  const jobs = erasures.map(({ label, ids: erased }) => ({ job: label, rows: erased }));
  if (flags.json) printJson({ dryRun: isDryRun, jobs, objects, notFound, ambiguous, unreachable });
  else print(erasures, leftovers, unreachable, isDryRun);

  for (const { job: label, id, cause } of ambiguous)
    complain(
      `${listNames([id])} was not erased from ${label}, as ${cause}. ` +
        'Add --run RUN for a run in which it means the row, or --run all',
    );
  if (notFound.length === 0) return ambiguous.length === 0;
  const isUnsure = erasures.some(({ unsureRuns }) => unsureRuns.length > 0);
  if (isUnsure)
    complain(`Release 0.1.0 stored answers without their ids, and ${listNames(notFound)} may be among them`);
  else warn(`No stored row has the id ${listNames(notFound)}; it is forgotten already, or is misspelt`);
  return !isUnsure && ambiguous.length === 0;
}

function idsOf({ id = [], idsFile }: ForgetFlags): Set<string> {
  const listed = idsFile === undefined ? [] : readText(idsFile, '--ids-file').split('\n');
  const ids = new Set([...id, ...listed.map((line) => line.trim())].filter(Boolean));
  if (ids.size > 0) return ids;
  throw new UserError('No row is named; add --id ID, or --ids-file FILE with an id on each line');
}

async function scopeOf(first: string | undefined, job: string | undefined, flags: ForgetFlags): Promise<Scope> {
  if (flags.state !== undefined) return localScope(flags.state, job === undefined ? first : `${first}/${job}`);
  if (first === undefined)
    throw new UserError('Name a stack, or for runs on this machine their folder, as in --state .chat-completions');
  return (await import('../forget/deployed')).deployedScope(first, job, flags);
}

/** Takes the locks from a chain's start, so that no job passes a row on while a later one is being erased. */
async function withLocks<Result>(
  [link, ...later]: ChainLink[],
  scope: Scope,
  work: (isLockLost: () => Promise<boolean>) => Promise<Result>,
): Promise<Result> {
  if (!link) return work(async () => false);
  const { target } = link;
  const options = { ...scope.leaseOptions(target), onWait: () => warn(`Waiting for a run of ${target.label} to end`) };
  try {
    return await withLease(target.store, JOB_KEYS.lock, options, async (isLost) => {
      await untilLanesRest(target.store);
      return withLocks(later, scope, (isLaterLost) => work(async () => (await isLost()) || isLaterLost()));
    });
  } finally {
    await scope.onReleased?.(target);
  }
}

/** A lane outlives an execution that was stopped, until it has stored the answers that were in flight. */
async function untilLanesRest(store: Store): Promise<void> {
  for (const lane of await store.folders(JOB_KEYS.laneLeases))
    while (await isLeased(store, JOB_KEYS.laneLease(lane))) await sleep(LANE_POLL_MS);
}

function gapsOf({ label, unsureRuns, untracedRuns, hasOpenBatches }: Erasure): string[] {
  return [
    untracedRuns.length > 0 &&
      `${nameRuns(untracedRuns)} of ${label}, where rows have other ids and none has the same request: ` +
        'if the row was there with another text or prompt, give the id that it had, with --run RUN',
    hasOpenBatches && `the open batches of ${label}, whose files the provider keeps until a run ends them`,
    unsureRuns.length > 0 &&
      `answers without ids in ${number(unsureRuns.length)} of the runs that release 0.1.0 stored for ${label}: ` +
        'add --results FILE with the results that you have of them, to keep only the answers of its other rows, ' +
        `or give the row's number with --run RUN (${nameRuns(unsureRuns)})`,
  ].filter((gap) => gap !== false);
}

function print(erasures: Erasure[], leftovers: string[], unreachable: string[], isDryRun: boolean): void {
  const verb = isDryRun ? 'would erase' : 'erased';
  for (const { label, ids, objects } of erasures) {
    const what = ids.length > 0 ? listNames(ids) : 'answers';
    const count = `${number(objects.length)} ${objects.length === 1 ? 'object' : 'objects'}`;
    console.log(inert(`${label}: ${objects.length > 0 ? `${verb} ${what} from ${count}` : 'nothing to erase'}`));
    if (isDryRun && objects.length > 0) console.log(indent(inert(objects.join('\n'))));
  }
  for (const path of leftovers) console.log(`${isDryRun ? 'Would remove' : 'Removed'} ${path}`);
  console.log(`\nThis command cannot reach:\n${indent(unreachable.map((gap) => `- ${gap}`).join('\n'))}`);
}

import pMap from 'p-map';
import type { SourceFile } from '../../datasets/rows';
import { UserError } from '../../errors';
import { listNames } from '../../json';
import { hasOpenBatches } from '../../storage/batch-files';
import { Edits } from './edits';
import { eraseQuotes, eraseRows } from './erase';
import { type Findings, type Found, findRows, type Wanted } from './find';
import { eraseInInbox } from './inbox';
import { isNumber, isNumbered, unknownRuns } from './meaning';
import { reportWithout } from './quotes';
import { rootsReadBy, type Target } from './target';
import { eraseUnnamedAnswers, textsIn } from './unnamed-answers';

const TARGETS_AT_ONCE = 3;
const NONE: ReadonlySet<string> = new Set();

/** A target, and whether the user's ids are those of its own rows. */
export interface ChainLink {
  readonly target: Target;
  readonly isNamed: boolean;
  /** The roots of the other targets whose results it has read. */
  readonly reads: string[];
}

export interface ForgetOptions {
  readonly ids: ReadonlySet<string>;
  /** The runs whose ids those are. */
  readonly runs?: string[];
  readonly isDryRun: boolean;
  /** Results that name the answers of runs that record no ids. */
  readonly results?: SourceFile;
  /** Whether a target's lock has passed to a run. */
  isLockLost(): Promise<boolean>;
}

export interface Erasure extends Pick<Findings, 'ambiguous' | 'untracedRuns'> {
  readonly label: string;
  /** The ids of its erased rows. For a group, that is its key. */
  readonly ids: string[];
  /** The user's ids that it had. */
  readonly matched: string[];
  /** The addresses of what was changed or removed. */
  readonly objects: string[];
  /** The runs whose remaining answers cannot be told apart. */
  readonly unsureRuns: string[];
  readonly hasOpenBatches: boolean;
}

interface Search extends Findings {
  readonly target: Target;
  /** The given ids that are not ambiguous. */
  readonly given: ReadonlySet<string>;
  /** Those of them that hold outside any one run. */
  readonly lasting: ReadonlySet<string>;
}

/**
 * The named targets and all that read their results, each after those that it reads. With none named, the chains
 * begin at every target that reads no other.
 */
export async function chainFrom(all: Target[], named?: Target[]): Promise<ChainLink[]> {
  const roots = await pMap(all, rootsReadBy, { concurrency: TARGETS_AT_ONCE });
  const readBy = (target: Target): Target[] =>
    all.filter((other) => other !== target && roots[all.indexOf(target)]?.includes(other.root));
  const chain: ChainLink[] = [];
  const seen = new Set<Target>();
  const visit = (target: Target): boolean => {
    if (seen.has(target)) return chain.some((link) => link.target === target);
    seen.add(target);
    const earlier = readBy(target);
    const follows = earlier.filter(visit).length > 0;
    const isNamed = named?.includes(target) ?? earlier.length === 0;
    if (follows || isNamed) chain.push({ target, isNamed, reads: earlier.map(({ root }) => root) });
    return follows || isNamed;
  };
  all.forEach(visit);
  return chain;
}

/** Erases rows along a chain whose locks the caller holds. */
export async function forget(chain: ChainLink[], options: ForgetOptions): Promise<Erasure[]> {
  const searches = new Map<string, Search>();
  const from: Wanted['from'] = (root, run, reader) => {
    const search = searches.get(root);
    if (!search) return NONE;
    // On this machine a job reads the run before its own, and a run that only repeats the one before is not kept.
    const own = search.target.outputs
      ? lastReady(search.found.filter(({ files }) => files.id <= (run ?? reader.files.id)))
      : search.found.find(({ files }) => files.id === run);
    return idsIn(search, own);
  };
  for (const { target, isNamed, reads } of chain) {
    const { runs, results } = options;
    const ids = isNamed ? options.ids : NONE;
    const hasResults = results !== undefined || Boolean(target.outputs?.length);
    const findings = await findRows(target, { given: ids, runs, hasResults, reads, from });
    const given = new Set([...ids].filter((id) => !findings.ambiguous.has(id)));
    // A number that was given for some runs says nothing of the others.
    const lasting = new Set([...given].filter((id) => !runs || !isNumber(id)));
    searches.set(target.root, { ...findings, target, given, lasting });
  }
  checkRuns([...searches.values()], options.runs);
  // The last job goes first: after a crash, only the earlier ones can say which of its rows are meant.
  const erasures: Erasure[] = [];
  for (const search of [...searches.values()].toReversed()) erasures.unshift(await erase(search, options));
  return erasures;
}

function checkRuns(searches: Search[], runs: string[] | undefined): void {
  const known = searches.flatMap(({ found }) => found.map(({ files }) => files.id));
  const unknown = unknownRuns(runs ?? [], known);
  if (unknown.length > 0) throw new UserError(`There is no stored run ${listNames(unknown)}; check --run`);
  const byNumber = searches.flatMap(({ found, target }) => {
    const run = found.find((each) => isNumbered(each) && [...each.matched].some(isNumber));
    return run ? `${target.label} (run ${run.files.id})` : [];
  });
  if (!runs && byNumber.length > 1)
    throw new UserError(`Each of ${byNumber.join(', ')} has a row of that number; name one with --run RUN`);
}

/** The ids that the erased rows have in a run's results, or where that run is not known, in those of any. */
function idsIn({ found, lasting }: Search, run: Found | undefined): ReadonlySet<string> {
  if (!run || run.lacksIds) return new Set([...lasting, ...(run ? [run] : found).flatMap(({ ids }) => [...ids])]);
  // A later job may still hold a row that this one has forgotten.
  return new Set([...[...lasting].filter((id) => !isNumbered(run) || !isNumber(id)), ...run.ids]);
}

function lastReady(found: Found[]): Found | undefined {
  return found.find(({ prepared }) => prepared?.stage === 'ready');
}

async function erase(search: Search, { isDryRun, results, isLockLost }: ForgetOptions): Promise<Erasure> {
  const { target, given, lasting, found, keys, ambiguous, untracedRuns } = search;
  const { store, label, outputs = [] } = target;
  const edits = new Edits(target, isDryRun);
  const matched = new Set(found.flatMap((run) => [...run.matched]));
  const unsureRuns: string[] = [];
  const [pages, tables] = [outputs.filter(isPage), outputs.filter((key) => !isPage(key))];
  const ids = idsIn(search, lastReady(found));

  const unnamed = found.filter(({ lacksIds }) => lacksIds);
  if (unnamed.length > 0) {
    const wanted = results ? given : ids;
    const texts = await textsIn(results ? [results] : await Promise.all(tables.map(target.open)), wanted);
    const names = [...wanted].filter((id) => !isNumber(id));
    if (results && texts.isNumbered && names.length > 0)
      throw new UserError(
        `The file of results numbers its rows, so ${listNames(names)} cannot be found by it. ` +
          "Give the row's number in that file as its id",
      );
    const clues = { ids: wanted, keys, texts, keepsOnlyListed: results !== undefined && given.size > 0 };
    const outcome = await eraseUnnamedAnswers(edits, unnamed, clues);
    for (const id of outcome.matched) matched.add(id);
    unsureRuns.push(...outcome.unsureRuns);
  }
  if (lasting.size > 0) for (const id of await eraseInInbox(edits, lasting)) matched.add(id);
  // The report goes first, as the results say whether it is concerned.
  if ((await Promise.all(tables.map((key) => edits.hasRows(key, ids)))).includes(true)) {
    for (const key of pages) await edits.text(key, (page) => reportWithout(page, ids));
    for (const key of tables) await edits.resultRows(key, ids);
  }
  // The runs that have the given ids go last: after a crash, they lead to the others again.
  for (const run of found.toSorted((one, other) => one.matched.size - other.matched.size)) {
    if (await isLockLost()) throw new UserError(`A run of ${label} has begun; forget the rows again`, { code: 'busy' });
    if (run.ids.size > 0 || run.variables) await eraseRows(edits, run);
    else if (await refusalQuotes(run, lasting)) await eraseQuotes(edits, run);
  }
  return {
    label,
    ids: [...new Set([...matched, ...found.flatMap((run) => [...run.ids])])],
    matched: [...matched].filter((id) => given.has(id)),
    objects: [...edits.keys].sort().map((key) => store.address(key)),
    unsureRuns,
    ambiguous,
    untracedRuns,
    hasOpenBatches: await hasOpenBatches(store),
  };
}

function isPage(key: string): boolean {
  return key.endsWith('.html');
}

/** A run that refused its dataset has no rows, but may name the one that it refused. */
async function refusalQuotes({ files, prepared }: Found, ids: ReadonlySet<string>): Promise<boolean> {
  const detail = prepared?.stage === 'ready' ? undefined : (await files.findSummary())?.detail;
  return detail !== undefined && [...ids].some((id) => detail.includes(id));
}

import pMap from 'p-map';
import type { SourceFile } from '../../datasets/rows';
import { UserError } from '../../errors';
import { hasOpenBatches } from '../../storage/batch-files';
import { Edits } from './edits';
import { eraseQuotes, eraseRows } from './erase';
import { type Found, findRows, type Wanted } from './find';
import { eraseInInbox } from './inbox';
import { reportWithout } from './quotes';
import { rootsReadBy, type Target } from './target';
import { eraseUnnamedAnswers, keysOf, textsIn } from './unnamed-answers';

const TARGETS_AT_ONCE = 3;
const NONE: ReadonlySet<string> = new Set();

/** A target, and whether the user's ids are those of its own rows. */
export interface ChainLink {
  readonly target: Target;
  readonly isNamed: boolean;
}

export interface ForgetOptions {
  readonly ids: ReadonlySet<string>;
  readonly isDryRun: boolean;
  /** Results that name the answers of runs that record no ids. */
  readonly results?: SourceFile;
  /** Whether a target's lock has passed to a run. */
  isLockLost(): Promise<boolean>;
}

export interface Erasure {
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

interface Search {
  readonly target: Target;
  readonly given: ReadonlySet<string>;
  readonly found: Found[];
  /** The given ids, and those of all the rows that were found. */
  readonly ids: ReadonlySet<string>;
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
    if (follows || isNamed) chain.push({ target, isNamed });
    return follows || isNamed;
  };
  all.forEach(visit);
  return chain;
}

/** Erases rows along a chain whose locks the caller holds. */
export async function forget(chain: ChainLink[], options: ForgetOptions): Promise<Erasure[]> {
  const searches = new Map<string, Search>();
  const from: Wanted['from'] = (root, run) => {
    const search = searches.get(root);
    // A group has the same id in the runs where it lacked the row.
    const own = search?.found.find(({ files, lacksIds }) => files.id === run && !lacksIds);
    return own ? new Set([...(search?.given ?? []), ...own.ids]) : (search?.ids ?? NONE);
  };
  for (const { target, isNamed } of chain) {
    const given = isNamed ? options.ids : NONE;
    const found = await findRows(target, { given, from });
    // A later job may still hold a row whose own runs have expired.
    const ids = new Set([...given, ...found.flatMap((run) => [...run.ids])]);
    searches.set(target.root, { target, given, found, ids });
  }
  // The last job goes first: after a crash, only the earlier ones can say which of its rows are meant.
  const erasures: Erasure[] = [];
  for (const search of [...searches.values()].toReversed()) erasures.unshift(await erase(search, options));
  return erasures;
}

async function erase(
  { target, given, found, ids }: Search,
  { isDryRun, results, isLockLost }: ForgetOptions,
): Promise<Erasure> {
  const { store, label, outputs = [] } = target;
  const edits = new Edits(target, isDryRun);
  const matched = new Set(found.flatMap((run) => [...run.matched]));
  const unsureRuns: string[] = [];
  const [pages, tables] = [outputs.filter(isPage), outputs.filter((key) => !isPage(key))];

  const unnamed = found.filter(({ lacksIds }) => lacksIds);
  if (unnamed.length > 0) {
    const texts = await textsIn(results ? [results] : await Promise.all(tables.map(target.open)), ids);
    const clues = { ids, keys: await keysOf(found), texts, keepsOnlyListed: results !== undefined };
    for (const id of texts.ids) matched.add(id);
    for (const run of unnamed) {
      const outcome = await eraseUnnamedAnswers(edits, run, clues);
      for (const id of outcome.matched) matched.add(id);
      if (outcome.isUnsure) unsureRuns.push(run.files.id);
    }
  }
  if (given.size > 0) for (const id of await eraseInInbox(edits, given)) matched.add(id);
  // The report goes first, as the results say whether it is concerned.
  if ((await Promise.all(tables.map((key) => edits.hasRows(key, ids)))).includes(true)) {
    for (const key of pages) await edits.text(key, (page) => reportWithout(page, ids));
    for (const key of tables) await edits.resultRows(key, ids);
  }
  for (const run of found) {
    if (await isLockLost()) throw new UserError(`A run of ${label} has begun; forget the rows again`, { code: 'busy' });
    if (run.ids.size > 0 || run.variables) await eraseRows(edits, run);
    else if (await refusalQuotes(run, given)) await eraseQuotes(edits, run);
  }
  return {
    label,
    ids: [...ids].filter((id) => !given.has(id) || matched.has(id)),
    matched: [...matched].filter((id) => given.has(id)),
    objects: [...edits.keys].sort().map((key) => store.address(key)),
    unsureRuns,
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

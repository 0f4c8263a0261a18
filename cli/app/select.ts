import type { Entry } from '../../core/contracts/assembly';
import { UserError } from '../../core/errors';
import type { JsonObject } from '../../core/json';
import { earlierJobs } from './chain';

/** The entries under a construct path, with those that they wait for, each after what it waits for. */
export function select(entries: Entry[], path: string | undefined, waitsFor = prerequisitesOf): Entry[] {
  const wanted = path === undefined ? entries : entries.filter((entry) => isUnder(entry.path, path));
  if (wanted.length === 0) {
    throw new UserError(
      `Nothing is under ${path}; the app has:\n${entries.map((entry) => `  ${entry.path}`).join('\n')}`,
    );
  }
  const stages = [...new Set(wanted.map((entry) => entry.stage))].filter(Boolean);
  if (path === undefined && stages.length > 1) {
    throw new UserError(`The app has several Stages; name one as the path: ${stages.join(', ')}`);
  }

  const ordered = new Set<Entry>();
  const visit = (entry: Entry, waiting: Entry[]): void => {
    if (waiting.includes(entry)) throw new UserError(`${entry.path} waits for itself; remove a guard or a reference`);
    if (ordered.has(entry)) return;
    for (const earlier of waitsFor(entry, entries)) visit(earlier, [...waiting, entry]);
    ordered.add(entry);
  };
  for (const entry of wanted) visit(entry, []);
  return [...ordered];
}

/** The completions whose answers an entry reads, or that guard it. */
export function prerequisitesOf(entry: Entry, entries: Entry[]): Entry[] {
  const read = Object.values(entry.slots).flatMap((source) => (source.kind === 'answer' ? [source.path] : []));
  return entries.filter(
    (other) =>
      other.kind === 'completion' &&
      (read.includes(other.path) || other.guards.some((path) => isUnder(entry.path, path))),
  );
}

/** The same, and the jobs whose results it reads. */
export function alongChain(variables: JsonObject | undefined): typeof prerequisitesOf {
  return (entry, entries) => [...prerequisitesOf(entry, entries), ...earlierJobs(entry, entries, variables)];
}

export function isUnder(path: string, ancestor: string): boolean {
  return `${path}/`.startsWith(`${ancestor.replace(/^\/|\/$/g, '')}/`);
}

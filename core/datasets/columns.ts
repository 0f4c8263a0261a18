import { shorten } from '../json';

const MOST_NAMES_LISTED = 40;
const LONGEST_NAME_SHOWN = 60;

/** A name without the letter case and stray spaces that people do not notice. */
export function looseName(name: string): string {
  return name.normalize().trim().replace(/\s+/g, ' ').toLowerCase();
}

/** The names that could mean `column`. An exact spelling rules out the loose ones. */
export function namesFor(column: string, names: string[]): string[] {
  const exact = names.filter((name) => name === column);
  if (exact.length > 0) return exact;
  const loose = looseName(column);
  return names.filter((name) => looseName(name) === loose);
}

/** Says why `names` cannot supply `columns`, or returns undefined if they can. */
export function columnError(columns: string[], names: string[], noun: 'column' | 'field'): string | undefined {
  const missing = columns.filter((column) => namesFor(column, names).length === 0);
  if (missing.length > 0) {
    const found = names.filter((name) => name.trim() !== '');
    const fix = bracketHint(missing, found) ?? `Correct the name, or add the ${noun}.`;
    return `There is no ${noun} ${listNames(missing)}. The ${noun}s are: ${listNames(found) || 'none'}. ${fix}`;
  }
  const repeated = columns.filter((column) => namesFor(column, names).length > 1);
  if (repeated.length > 0) return `More than one ${noun} is named ${listNames(repeated)}. Rename all but one.`;
  return undefined;
}

export function listNames(names: string[]): string {
  const shown = names.slice(0, MOST_NAMES_LISTED).map((name) => JSON.stringify(shorten(name, LONGEST_NAME_SHOWN)));
  const more = names.length - shown.length;
  return shown.join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** Liquid reads `{{ user.name }}` as a field of `user`, which surprises the owner of a column "user.name". */
function bracketHint(missing: string[], names: string[]): string | undefined {
  const meant = names.find((name) => missing.some((column) => looseName(name).startsWith(`${looseName(column)}.`)));
  return meant && `In a template, write a name that has a dot as {{ [${JSON.stringify(meant)}] }}.`;
}

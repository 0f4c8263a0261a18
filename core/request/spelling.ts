import { closest, distance } from 'fastest-levenshtein';
import { ALIASES } from './schema';

/** What all spellings of a name share: `MaxTokens`, `maxTokens` and `max_tokens` fold alike. */
export function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** A wire name followed by its aliases. */
export function namesOf(wireName: string): string[] {
  return [wireName, ...Object.keys(ALIASES).filter((alias) => ALIASES[alias] === wireName)];
}

export function pascalCase(wireName: string): string {
  return wireName.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** The candidate that `typed` most likely meant, if any is near. */
export function nearest(typed: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const folded = candidates.map(fold);
  const wanted = fold(typed);
  const best = closest(wanted, folded);
  if (distance(wanted, best) <= Math.ceil(wanted.length / 3)) return candidates[folded.indexOf(best)];
  return candidates[
    folded.findIndex((name) => name.length > 2 && (name.startsWith(wanted) || wanted.startsWith(name)))
  ];
}

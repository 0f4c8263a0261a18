import { readFileSync, statSync } from 'node:fs';
import { LIMITS, sizeInWords } from '../core/datasets/limits';
import { messageOf, UserError } from '../core/errors';
import { type JsonObject, mapValues, parseJson } from '../core/json';
import type { RowFlags } from './batch-options';

/** The flags, with each `--var-file` read into `var`. */
export function withVariableFiles<Flags extends Pick<RowFlags, 'var' | 'varFile'>>(flags: Flags): Flags {
  const { var: given = {}, varFile } = flags;
  if (!varFile) return flags;
  const repeated = Object.keys(varFile).find((name) => Object.hasOwn(given, name));
  if (repeated) throw new UserError(`${repeated} is given by both --var and --var-file; keep one`);
  return { ...flags, var: { ...given, ...mapValues(varFile, valueIn) } satisfies JsonObject };
}

/** The extension decides, so that a text which happens to be JSON stays text. */
function valueIn(path: string): unknown {
  const text = readText(path, '--var-file');
  const parsed = (json: string, place: string): unknown => {
    const value = parseJson(json);
    if (value !== undefined) return value;
    throw new UserError(
      `${place} is not valid JSON; correct it, or give the file another extension to read it as text`,
    );
  };
  if (/\.json$/i.test(path)) return parsed(text, path);
  if (!/\.(jsonl|ndjson)$/i.test(path)) return text;
  return text.split('\n').flatMap((line, index) => (line.trim() ? [parsed(line, `${path}, line ${index + 1}`)] : []));
}

export function readText(path: string, flag: string): string {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LIMITS.rowBytes)
    throw new UserError(`${path} is over ${sizeInWords(LIMITS.rowBytes)}, which is the limit for ${flag}; shorten it`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    throw new UserError(`${flag}: ${path} cannot be read as UTF-8 text (${messageOf(cause)})`, { cause });
  }
}

import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { isClutter } from '../../core/datasets/formats';
import { UserError } from '../../core/errors';

/** Paths, each with the words that a message names it by. */
export type NamedPaths = [name: string, path: string | undefined][];

export function inputsOf(flags: {
  properties?: string;
  caBundle?: string;
  varFile?: Record<string, string>;
}): NamedPaths {
  return [
    ['the properties file', flags.properties],
    ['the CA bundle', flags.caBundle],
    ...Object.entries(flags.varFile ?? {}).map(([name, path]): NamedPaths[0] => [`the file of ${name}`, path]),
  ];
}

export function outputsOf({ state, junit }: { state: string; junit?: string }): NamedPaths {
  return [
    [`--state ${state}`, state],
    [`--junit ${junit}`, junit],
  ];
}

/** What is written must not replace an input or another output, nor become part of a folder that is read. */
export function refuseOverwrites(inputs: NamedPaths, outputs: NamedPaths): void {
  const read = located(inputs);
  const written = located(outputs);
  for (const [index, { name, path }] of written.entries()) {
    const clash =
      read.find((input) => input.path === path || isRead(input.path, path)) ??
      written.slice(0, index).find((earlier) => earlier.path === path);
    if (clash)
      throw new UserError(`${name.replace(/^the/, 'The')} would write over or into ${clash.name}; name another place`);
  }
}

function located(paths: NamedPaths): { name: string; path: string }[] {
  return paths.flatMap(([name, path]) => (path === undefined ? [] : [{ name, path: realPathOf(resolve(path)) }]));
}

function isRead(folder: string, path: string): boolean {
  return path.startsWith(folder + sep) && !isClutter(relative(folder, path).replaceAll(sep, '/'));
}

/** Follows links as far as the path exists. The native call also settles letter case, where the disk ignores it. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPathOf(dirname(path)), basename(path));
}

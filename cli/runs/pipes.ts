import { createReadStream, createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checkDatasetBytes } from '../../core/datasets/limits';
import { UserError } from '../../core/errors';

/** Stands for stdin as a dataset, and for stdout as `--out`. */
export const PIPE = '-';

/** A path in a private folder that is removed when the process ends. */
export function scratchPath(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'chat-completions-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

/** Saves stdin to a file, as every row is checked before the first is sent. Returns its path. */
export async function saveStdin(): Promise<string> {
  if (process.stdin.isTTY) throw new UserError('The dataset - is stdin; pipe rows into the command, or name a file');
  const path = scratchPath('stdin');
  await pipeline(process.stdin, withinLimit, createWriteStream(path));
  return path;
}

async function* withinLimit(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    checkDatasetBytes(bytes);
    yield chunk;
  }
}

export async function copyToStdout(path: string): Promise<void> {
  await pipeline(createReadStream(path), process.stdout, { end: false }).catch((error) => {
    // A reader such as `head` may have had enough.
    if (error.code !== 'EPIPE') throw error;
  });
}

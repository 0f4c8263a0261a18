import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf, UserError } from '../errors';
import { isClutter, tableFormatOf } from './formats';
import type { SourceFile } from './rows';

/** Lists a file, or every file under a folder in the order in which S3 would list them. */
export async function localDataset(path: string): Promise<{ files: SourceFile[]; folder: boolean }> {
  const stats = await stat(path).catch(cannotRead(path));
  if (stats.isFile()) return { files: [localFile(path, basename(path), stats.size)], folder: false };
  if (!stats.isDirectory())
    throw new UserError(`${path} is neither a file nor a folder. Save its data to a file first.`);
  const files = await filesUnder(path, '');
  return { files: files.sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name))), folder: true };
}

async function filesUnder(folder: string, prefix: string): Promise<SourceFile[]> {
  const files: SourceFile[][] = [];
  for (const entry of await readdir(folder).catch(cannotRead(folder))) {
    if (isClutter(entry) && !tableFormatOf(entry)) continue;
    const path = join(folder, entry);
    const stats = await stat(path).catch(cannotRead(path));
    if (stats.isDirectory()) files.push(await filesUnder(path, `${prefix}${entry}/`));
    else if (stats.isFile()) files.push([localFile(path, prefix + entry, stats.size)]);
  }
  return files.flat();
}

function localFile(path: string, name: string, size: number): SourceFile {
  return {
    name,
    size,
    async *stream(range) {
      try {
        yield* createReadStream(path, range && { start: range.start, end: range.end - 1 });
      } catch (error) {
        cannotRead(path)(error);
      }
    },
  };
}

function cannotRead(path: string): (cause: unknown) => never {
  return (cause) => {
    const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    const reason = missing ? 'does not exist' : `cannot be read (${messageOf(cause)})`;
    throw new UserError(`${path} ${reason}. Check the dataset's path.`, { cause });
  };
}

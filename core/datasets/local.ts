import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../errors';
import { localAttachments } from './attached-files';
import type { Dataset } from './dataset';
import { isClutter, tableFormatOf } from './formats';
import { checkDatasetOptions, type DatasetOptions, type SpellOption } from './options';
import type { SourceFile } from './rows';

export interface LocalOptions extends DatasetOptions {
  readonly spellOption?: SpellOption;
  /** A folder that rows may attach files from, besides the dataset's own. */
  readonly attachmentRoot?: string;
  /** Set for rows that were saved from a stream, and so have no folder of their own. */
  readonly isCopy?: boolean;
}

export async function localDataset(path: string, local: LocalOptions = {}): Promise<Dataset> {
  const { attachmentRoot: root, isCopy, ...options } = local;
  checkDatasetOptions(options, options.spellOption);
  if (root !== undefined && !(await stat(root).catch(() => undefined))?.isDirectory())
    throw new UserError(`The attachment root ${root} is not a folder. Check its path.`);
  const listed = await list(path);
  const folders = [root, isCopy ? undefined : listed.folder ? path : dirname(path)];
  const readAttachment = localAttachments(folders.filter((folder) => folder !== undefined));
  return { ...options, ...listed, readAttachment, lacksAttachmentRoot: root === undefined };
}

/** A file, or every file under a folder in the order in which S3 would list them. */
async function list(path: string): Promise<Pick<Dataset, 'files' | 'folder'>> {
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

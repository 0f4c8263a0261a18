import { readFile, realpath, stat } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { messageOf, UserError } from '../errors';
import { checkAttachmentSize } from '../request/media';

/** Reads the file that a row names. It throws a UserError for one that is missing, too large or out of bounds. */
export type AttachmentReader = (path: string) => Promise<Buffer>;

const HOW_TO_WIDEN = 'name a folder with attachmentRoot (--attachment-root)';

export function outOfBounds(path: string): UserError {
  return new UserError(`${path} is outside the dataset's folder. Move the file there, or ${HOW_TO_WIDEN}.`);
}

export function noSuchAttachment(path: string): UserError {
  return new UserError(`${path} is not a file beside the dataset. Correct its path, or ${HOW_TO_WIDEN}.`);
}

export const refuseWithoutRoot: AttachmentReader = async (path) => {
  throw new UserError(`${path} is relative to the original dataset. Name that one's folder with --attachment-root.`);
};

/** A relative path is looked for in each folder in turn, and no path or link leads out of them. */
export function localAttachments(folders: string[]): AttachmentReader {
  let realFolders: Promise<string[]> | undefined;
  return async (path) => {
    realFolders ??= Promise.all(folders.map((folder) => realpath(folder)));
    const real = await realFolders;
    const isInside = (file: string): boolean =>
      [...real, ...folders].some((folder) => file.startsWith(join(resolve(folder), sep)));
    // Nothing outside is even looked at, so a row cannot learn what exists there.
    const candidates = real.map((folder) => resolve(folder, path)).filter(isInside);
    if (candidates.length === 0 || /^s3:\/\//i.test(path)) throw outOfBounds(path);
    for (const candidate of candidates) {
      const file = await realpath(candidate).catch(() => undefined);
      if (file === undefined) continue;
      if (!isInside(file)) throw outOfBounds(path);
      const stats = await stat(file).catch(cannotRead(path));
      if (!stats.isFile()) continue;
      checkAttachmentSize(path, stats.size);
      return readFile(file).catch(cannotRead(path));
    }
    throw noSuchAttachment(path);
  };
}

function cannotRead(path: string): (cause: unknown) => never {
  return (cause) => {
    throw new UserError(`${path} cannot be read (${messageOf(cause)}). Check its permissions.`, { cause });
  };
}

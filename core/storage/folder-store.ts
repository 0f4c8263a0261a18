import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { chmod, link, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { UserError } from '../errors';
import type { Store, StoredObject } from './store';

const DRAFT = '.draft';

/** A part of the local state. That holds prompts and answers, so a new one is private and keeps itself out of git. */
export function openState(folder: string, part = ''): Store {
  const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  if (isNew) writeFileSync(join(folder, '.gitignore'), '*\n');
  return new FolderStore(join(folder, part));
}

export class FolderStore implements Store {
  public constructor(private readonly root: string) {}

  public read(key: string): Promise<Buffer | undefined> {
    return readFile(this.address(key)).catch(onCode('ENOENT', undefined));
  }

  public write(key: string, body: string | Buffer): Promise<void> {
    return this.publish(key, body, rename);
  }

  public create(key: string, body: string): Promise<boolean> {
    return this.publish(key, body, link).then(() => true, onCode('EEXIST', false));
  }

  public upload(key: string, body: AsyncIterable<string | Buffer>): Promise<void> {
    return this.publish(key, body, rename);
  }

  public async list(prefix: string, limit?: number): Promise<StoredObject[]> {
    const entries = await readdir(this.address(prefix), { recursive: true, withFileTypes: true }).catch(
      onCode('ENOENT', []),
    );
    const keys = entries
      .filter((entry) => entry.isFile() && !entry.name.endsWith(DRAFT))
      .map((entry) => relative(this.root, join(entry.parentPath, entry.name)).replaceAll(sep, '/'))
      .sort()
      .slice(0, limit);
    return Promise.all(keys.map(async (key) => ({ key, size: (await stat(this.address(key))).size })));
  }

  public async folders(prefix: string): Promise<string[]> {
    const entries = await readdir(this.address(prefix), { withFileTypes: true }).catch(onCode('ENOENT', []));
    return entries.flatMap((entry) => (entry.isDirectory() ? [entry.name] : [])).sort();
  }

  public remove(prefix: string): Promise<void> {
    return rm(this.address(prefix), { recursive: true, force: true });
  }

  public address(key: string): string {
    return join(this.root, key);
  }

  /** Writes beside the target and then moves into place, so that a kill leaves no half object. */
  private async publish(
    key: string,
    body: string | Buffer | AsyncIterable<string | Buffer>,
    move: (from: string, to: string) => Promise<void>,
  ): Promise<void> {
    const target = this.address(key);
    const draft = `${target}.${randomUUID()}${DRAFT}`;
    try {
      await mkdir(dirname(target), { recursive: true });
      // A file that its owner made private stays so, even while it is being written.
      const mode = (await stat(target).catch(onCode('ENOENT', undefined)))?.mode;
      await writeFile(draft, body, { flush: true, mode });
      if (mode !== undefined) await chmod(draft, mode);
      await move(draft, target);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== 'ENOSPC' && code !== 'EDQUOT') throw error;
      throw new UserError(`The disk that holds ${this.root} is full (${code}); free some space`, { code: 'disk_full' });
    } finally {
      await rm(draft, { force: true });
    }
  }
}

function onCode<Value>(code: string, value: Value): (error: NodeJS.ErrnoException) => Value {
  return (error) => {
    if (error.code !== code) throw error;
    return value;
  };
}

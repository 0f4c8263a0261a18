import { UserError } from '../errors';
import { isObject, type JsonObject, parseJson } from '../json';

export interface StoredObject {
  readonly key: string;
  readonly size: number;
}

/** Whole objects by key. A reader sees all of a write or none of it. */
export interface Store {
  read(key: string): Promise<Buffer | undefined>;
  write(key: string, body: string | Buffer): Promise<void>;
  /** Writes only if the key is free, and says whether it was. Of racing callers, one wins. */
  create(key: string, body: string): Promise<boolean>;
  /** Writes an object too large for memory. */
  upload(key: string, body: AsyncIterable<string | Buffer>): Promise<void>;
  /** Everything below a prefix that ends in a slash, in key order. */
  list(prefix: string, limit?: number): Promise<StoredObject[]>;
  /** The names of the folders directly below a prefix, in order. */
  folders(prefix: string): Promise<string[]>;
  /** Removes everything below a prefix. */
  remove(prefix: string): Promise<void>;
  /** Where users find the object: an s3:// address or a path. */
  address(key: string): string;
}

export function writeRecord<Stored extends { version: number }>(
  store: Store,
  key: string,
  record: Stored,
): Promise<void> {
  return store.write(key, JSON.stringify(record));
}

export function damaged(store: Store, key: string): UserError {
  const advice = 'restore it, or remove it. That loses no answer, but a budget forgets any spend that it recorded';
  return new UserError(`${store.address(key)} is damaged; ${advice}`, { code: 'damaged' });
}

/** For `catch`: takes a damaged record for a missing one. */
export function unlessDamaged(onDamaged?: () => void): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof UserError) || error.code !== 'damaged') throw error;
    onDamaged?.();
    return undefined;
  };
}

/** Reads a JSON record. `upgrade` takes one that an earlier release wrote, and a later release's is refused. */
export async function readRecord<Stored extends { version: number }>(
  store: Store,
  key: string,
  version: Stored['version'],
  upgrade?: (earlier: JsonObject) => Stored,
): Promise<Stored | undefined> {
  const body = await store.read(key);
  if (!body) return undefined;
  const record = parseJson(body.toString());
  if (!isObject(record) || typeof record.version !== 'number') throw damaged(store, key);
  if (record.version === version) return record as Stored;
  if (upgrade && record.version < version) return upgrade(record);
  throw new UserError(
    `${store.address(key)} has format ${record.version}, and this release reads ${version}; upgrade cdk-chat-completions`,
    { code: 'unknown_format' },
  );
}

import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, parseJson } from '../../json';
import { idsIn, withoutRows } from '../../results/remove-rows';
import type { Store } from '../../storage/store';
import type { Target } from './target';

/** Changes a target's objects, and notes which. Each change is one write, and is made only if it is still needed. */
export class Edits {
  /** The keys of what was changed or removed, or in a dry run would be. */
  public readonly keys = new Set<string>();
  public readonly store: Store;

  public constructor(
    public readonly target: Target,
    private readonly isDryRun: boolean,
  ) {
    this.store = target.store;
  }

  public async text(key: string, change: (text: string) => string): Promise<void> {
    const before = (await this.store.read(key))?.toString();
    const after = before === undefined ? undefined : change(before);
    if (after !== before) await this.apply(key, () => this.store.write(key, after as string));
  }

  /** A line comes without its end, and is dropped if it becomes undefined. */
  public lines(key: string, change: (line: string, index: number) => string | undefined): Promise<void> {
    const changed = (line: string, index: number) => (line === '' ? '' : (change(line, index) ?? []));
    return this.text(key, (text) => text.split('\n').flatMap(changed).join('\n'));
  }

  /** The record keeps its version, so that the release that is deployed can still read it. */
  public record(key: string, change: (record: JsonObject) => unknown): Promise<void> {
    return this.text(key, (text) => {
      const [before, record] = [parseJson(text), parseJson(text)];
      const after = isObject(record) ? JSON.stringify(change(record)) : text;
      return isDeepStrictEqual(parseJson(after), before) ? text : after;
    });
  }

  public async resultRows(key: string, ids: ReadonlySet<string>): Promise<void> {
    if (!(await this.hasRows(key, ids))) return;
    await this.apply(key, async () => this.store.upload(key, withoutRows(await this.target.open(key), ids)));
  }

  public async hasRows(key: string, ids: ReadonlySet<string>): Promise<boolean> {
    for await (const id of idsIn(await this.target.open(key))) if (ids.has(id)) return true;
    return false;
  }

  /** `key` is that of an object that exists. */
  public remove(key: string): Promise<void> {
    return this.apply(key, () => this.store.remove(key));
  }

  /** Adds an object of our own, which is no news to the user. */
  public async add(key: string, body: string): Promise<void> {
    if (!this.isDryRun) await this.store.write(key, body);
  }

  private async apply(key: string, change: () => Promise<void>): Promise<void> {
    if (!this.isDryRun) await change();
    this.keys.add(key);
  }
}

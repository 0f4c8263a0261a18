import { randomUUID } from 'node:crypto';
import { readRecord, type Store, type StoredObject, unlessDamaged } from './store';

interface LockRecord<Holder> {
  readonly version: 1;
  readonly holder: Holder;
  /** Tells apart two claims that name the same holder. */
  readonly nonce: string;
  readonly released?: boolean;
}

type CurrentLock<Holder> = { readonly generation: number } & (
  | { readonly released: true }
  | { readonly released?: undefined; readonly holder: Holder }
);

const FIRST_GENERATION = 9_999_999_999;

/**
 * A lock that names its holder, so that others can take over once that holder has ended.
 *
 * Each generation of the lock is a new object, which only one contender can create. Generations count down,
 * so the current one is listed first however many came before.
 */
export class Lock<Holder> {
  public constructor(
    private readonly store: Store,
    private readonly prefix: string,
  ) {}

  /** Returns the generation that was won, or else who holds the lock. */
  public async tryAcquire(
    holder: Holder,
    hasEnded: (current: Holder) => Promise<boolean> | boolean,
  ): Promise<{ generation: number } | { heldBy: Holder }> {
    for (;;) {
      const current = await this.current();
      if (current && !current.released && !(await hasEnded(current.holder))) return { heldBy: current.holder };
      const generation = current ? current.generation - 1 : FIRST_GENERATION;
      if (await this.store.create(this.keyOf(generation), recordOf(holder))) return { generation };
    }
  }

  /** A record that is damaged names no holder, and so counts as released. */
  public async current(): Promise<CurrentLock<Holder> | undefined> {
    const isRecord = ({ key }: StoredObject): boolean => /^\d{10}$/.test(key.slice(this.prefix.length));
    const [first] = await this.store.list(this.prefix, 1);
    const newest = !first || isRecord(first) ? first : (await this.store.list(this.prefix)).find(isRecord);
    if (!newest) return undefined;
    const generation = Number(newest.key.slice(this.prefix.length));
    const record = await readRecord<LockRecord<Holder>>(this.store, newest.key, 1).catch(unlessDamaged());
    return record && !record.released ? { generation, holder: record.holder } : { generation, released: true };
  }

  public async isTakenOver(generation: number): Promise<boolean> {
    return (await this.store.read(this.keyOf(generation - 1))) !== undefined;
  }

  public update(generation: number, holder: Holder): Promise<void> {
    return this.store.write(this.keyOf(generation), recordOf(holder));
  }

  public release(generation: number, holder: Holder): Promise<void> {
    return this.store.write(this.keyOf(generation), recordOf(holder, true));
  }

  private keyOf(generation: number): string {
    return `${this.prefix}${generation}`;
  }
}

function recordOf<Holder>(holder: Holder, released?: boolean): string {
  return JSON.stringify({ version: 1, holder, nonce: randomUUID(), released } satisfies LockRecord<Holder>);
}

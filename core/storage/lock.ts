import { randomUUID } from 'node:crypto';
import { readRecord, type Store } from './store';

interface LockRecord<Holder> {
  readonly version: 1;
  readonly holder: Holder;
  /** Tells apart two claims that name the same holder. */
  readonly nonce: string;
  readonly released?: boolean;
}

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

  public async current(): Promise<(LockRecord<Holder> & { generation: number }) | undefined> {
    const [newest] = await this.store.list(this.prefix, 1);
    const record = newest && (await readRecord<LockRecord<Holder>>(this.store, newest.key, 1));
    return record && { ...record, generation: Number(newest.key.slice(this.prefix.length)) };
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

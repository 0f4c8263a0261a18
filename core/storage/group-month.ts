import { setTimeout as sleep } from 'node:timers/promises';
import { type Budget, NOTHING, plus, type Spend } from '../providers/prices/spend';
import { GROUP_KEYS } from './layout';
import { damaged, readRecord, type Store } from './store';

/** What one round of a job may spend of its group's budget. */
export interface Reservation {
  /** The job's name. It has one reservation at most. */
  readonly job: string;
  readonly run: string;
  readonly attempt: number;
  readonly round: number;
  readonly amount: Budget;
  readonly isPartial?: boolean;
  /** Its run is over, so nobody waits for it. The amount is what the run may still cost. */
  readonly hasEnded?: boolean;
}

export interface MonthRecord {
  readonly version: 1;
  readonly settled: Spend;
  readonly reservations: Reservation[];
}

/** All that is spent or reserved. */
export function countedIn({ settled, reservations }: Omit<MonthRecord, 'version'>): Spend {
  return reservations.reduce((total, { amount }) => plus(total, asSpend(amount)), settled);
}

export function asSpend({ tokens = 0, usd = 0 }: Budget): Spend {
  return { tokens, usd };
}

const FIRST_REVISION = 9_999_999_999;
const MAX_BACKOFF_MS = 2000;

/**
 * A group's account for one month, which many runs change at once.
 *
 * Each revision is a new object, which only one writer can create. Revisions count down, so the newest is listed first.
 */
export class GroupMonth {
  private readonly prefix: string;

  public constructor(
    private readonly store: Store,
    time = Date.now(),
  ) {
    this.prefix = GROUP_KEYS.monthAccount(time);
  }

  public async read(): Promise<MonthRecord> {
    return (await this.newest()).record;
  }

  /** `change` is called again whenever another writer came first. It returns nothing to leave the record as it is. */
  public async update(change: (record: MonthRecord) => Promise<MonthRecord | undefined>): Promise<MonthRecord> {
    for (let backoffMs = 50; ; backoffMs = Math.min(MAX_BACKOFF_MS, backoffMs * 2)) {
      const { record, next } = await this.newest();
      const changed = await change(record);
      if (!changed || (await this.store.create(this.prefix + next, JSON.stringify(changed)))) return changed ?? record;
      await sleep(Math.random() * backoffMs);
    }
  }

  private async newest(): Promise<{ record: MonthRecord; next: number }> {
    const [first] = await this.store.list(this.prefix, 1);
    if (!first) return { record: { version: 1, settled: NOTHING, reservations: [] }, next: FIRST_REVISION };
    const revision = Number(first.key.slice(this.prefix.length));
    const record = revision ? await readRecord<MonthRecord>(this.store, first.key, 1) : undefined;
    if (!record) throw damaged(this.store, first.key);
    return { record, next: revision - 1 };
  }
}

import { highestSurcharge, NOTHING, plus, type Spend, type Surcharge } from '../providers/prices/spend';
import { JOB_KEYS } from './layout';
import { RunFiles } from './run-files';
import { readRecord, type Store, writeRecord } from './store';

/** A round of a run. */
interface RoundName {
  readonly run: string;
  readonly round: number;
}

interface AccountRecord {
  readonly version: 1;
  readonly settled: Spend;
  /** The round that is spending now, or that was when it died. Its lanes' records say how much. */
  readonly open?: RoundName;
  readonly surcharge?: Surcharge;
}

/** What has been spent against one budget, over any number of rounds and runs. */
export class Account {
  public static ofMonth(store: Store, time = Date.now()): Account {
    return new Account(store, JOB_KEYS.monthAccount(time));
  }

  public constructor(
    private readonly store: Store,
    private readonly key: string,
  ) {}

  public async spent(): Promise<Spend> {
    return (await this.total()).settled;
  }

  /** What its rounds have learnt that calls cost beyond their list price. */
  public async surcharge(): Promise<Surcharge | undefined> {
    return (await this.total()).surcharge;
  }

  /** Adds the open round to the total, and returns that. `open` is charged to this account from now on. */
  public async settle(open?: RoundName): Promise<Spend> {
    const total = await this.total();
    await writeRecord<AccountRecord>(this.store, this.key, { version: 1, ...total, open });
    return total.settled;
  }

  public async settleIfOpenFor(run: string): Promise<void> {
    if ((await this.read())?.open?.run === run) await this.settle();
  }

  private async total(): Promise<Pick<AccountRecord, 'settled' | 'surcharge'>> {
    let { settled = NOTHING, open, surcharge } = (await this.read()) ?? {};
    for (const lane of open ? await new RunFiles(this.store, open.run).readLanes(open.round) : []) {
      settled = plus(settled, lane.ceiling ?? lane.spent);
      surcharge = highestSurcharge(surcharge, lane.surcharge);
    }
    return { settled, surcharge };
  }

  private read(): Promise<AccountRecord | undefined> {
    return readRecord<AccountRecord>(this.store, this.key, 1);
  }
}

import { NOTHING, plus, type Spend } from '../providers/prices/spend';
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
    const { settled = NOTHING, open } = (await this.read()) ?? {};
    const lanes = open ? await new RunFiles(this.store, open.run).readLanes(open.round) : [];
    return lanes.reduce((sum, lane) => plus(sum, lane.ceiling ?? lane.spent), settled);
  }

  /** Adds the open round to the total, and returns that. `open` is charged to this account from now on. */
  public async settle(open?: RoundName): Promise<Spend> {
    const settled = await this.spent();
    await writeRecord<AccountRecord>(this.store, this.key, { version: 1, settled, open });
    return settled;
  }

  public async settleIfOpenFor(run: string): Promise<void> {
    if ((await this.read())?.open?.run === run) await this.settle();
  }

  private read(): Promise<AccountRecord | undefined> {
    return readRecord<AccountRecord>(this.store, this.key, 1);
  }
}

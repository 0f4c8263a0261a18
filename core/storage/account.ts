import { NOTHING, plus, type Spend } from '../providers/prices/spend';
import type { Round } from './records/round';
import { RunFiles } from './run-files';
import { readRecord, type Store } from './store';

interface AccountRecord {
  readonly version: 1;
  readonly settled: Spend;
  /** The round that is spending now, or that was when it died. Its lanes' records say how much. */
  readonly open?: { readonly run: string; readonly round: number };
}

/** What has been spent against one budget, over any number of rounds and runs. */
export class Account {
  public constructor(
    private readonly store: Store,
    private readonly key: string,
  ) {}

  public async spent(): Promise<Spend> {
    const { settled = NOTHING, open } = (await readRecord<AccountRecord>(this.store, this.key, 1)) ?? {};
    const lanes = open ? await new RunFiles(this.store, open.run).readLanes(open.round) : [];
    return lanes.reduce((sum, lane) => plus(sum, lane.ceiling ?? lane.spent), settled);
  }

  /** Settles the open round if it is this run's. */
  public async settle(run: string): Promise<void> {
    if ((await readRecord<AccountRecord>(this.store, this.key, 1))?.open?.run === run) await this.turnTo();
  }

  /** Settles the open round, and charges `next` to this account from now on. */
  public async turnTo(next?: { run: RunFiles; round: Pick<Round, 'number'> }): Promise<Spend> {
    const settled = await this.spent();
    const open = next && { run: next.run.id, round: next.round.number };
    await this.store.write(this.key, JSON.stringify({ version: 1, settled, open } satisfies AccountRecord));
    return settled;
  }
}

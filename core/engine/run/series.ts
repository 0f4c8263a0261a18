import { Account } from '../../storage/account';
import { readRecord, type Store } from '../../storage/store';

const PREFIX = 'series/';

interface SeriesRecord {
  readonly version: 1;
  /** Names the dataset's path together with what is asked of its rows. */
  readonly source: string;
  readonly fingerprint: string;
  readonly fresh: boolean;
  /** Every row was tried, and some failed. Only the very same requests go on from there. */
  readonly reachedEnd?: boolean;
}

/**
 * A run and its resumes, which share one budget. On this machine each resume is planned anew,
 * since the dataset may have been corrected in between.
 */
export class Series {
  /** The unfinished series that this run goes on with, or else a new one. */
  public static async join(store: Store, run: string, record: Omit<SeriesRecord, 'version'>): Promise<Series> {
    let joined = { first: run, fresh: record.fresh };
    for (const id of await store.folders(PREFIX)) {
      const earlier = await readRecord<SeriesRecord>(store, `${PREFIX}${id}/series.json`, 1);
      const isSameSource = earlier?.source === record.source;
      const isResume = earlier?.fingerprint === record.fingerprint || (isSameSource && !earlier.reachedEnd);
      // Half of a fresh run must not be made up with the answers that it was to replace.
      if (isResume && (earlier.fresh || !record.fresh))
        joined = { first: id, fresh: record.fresh || (earlier.fresh && !earlier.reachedEnd) };
      else if (isResume || isSameSource) await store.remove(`${PREFIX}${id}/`);
    }
    const series = new Series(store, joined.first, { version: 1, ...record, fresh: joined.fresh });
    await series.save();
    return series;
  }

  public readonly account: Account;

  private constructor(
    private readonly store: Store,
    /** The id of its first run. */
    public readonly first: string,
    private readonly record: SeriesRecord,
  ) {
    this.account = new Account(store, `${PREFIX}${first}/account.json`);
  }

  /** The id of the oldest run whose answers it may reuse. */
  public get oldestReusable(): string {
    return this.record.fresh ? this.first : '';
  }

  public save(reachedEnd?: boolean): Promise<void> {
    return this.store.write(`${PREFIX}${this.first}/series.json`, JSON.stringify({ ...this.record, reachedEnd }));
  }

  public end(): Promise<void> {
    return this.store.remove(`${PREFIX}${this.first}/`);
  }

  /** Settles every series' account, after which the lanes' records are no longer needed. */
  public static async settleAll(store: Store): Promise<void> {
    for (const id of await store.folders(PREFIX)) await new Account(store, `${PREFIX}${id}/account.json`).turnTo();
  }
}

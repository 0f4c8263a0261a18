import pRetry from 'p-retry';
import { UserError } from '../../errors';
import type { Ending } from '../../storage/records/round';
import { Wakeup } from '../executor/wakeup';

const INTERVAL_MS = 1000;
/** No new call goes out while answers older than this are unsaved, which bounds what a kill can lose. */
const MAX_UNSAVED_MS = 1800;
const RETRIES = { retries: Number.POSITIVE_INFINITY, factor: 1, minTimeout: 250, maxRetryTime: 60_000 };
/** About 15 seconds in which to free some space. */
const FULL_DISK_RETRIES = 60;

/** Saves a lane's state every second, and sooner on request. It outlasts a store that fails for a while. */
export class Checkpoints {
  private readonly wakeup = new Wakeup();
  private readonly loop: Promise<void>;
  private savedUpTo = performance.now();
  private isClosing = false;
  private isFailing = false;

  public constructor(
    private readonly save: (ending?: Ending) => Promise<void>,
    /** Told after each save, and of the error that made it give up. */
    private readonly onSave: (error?: unknown) => void,
    private readonly onFirstError: (error: Error) => void,
  ) {
    this.loop = this.keepSaving().catch(onSave);
  }

  public isBehind(now: number): boolean {
    return this.isFailing || now - this.savedUpTo > MAX_UNSAVED_MS;
  }

  public saveSoon(): void {
    this.wakeup.wake();
  }

  /** Saves for the last time. */
  public async close(ending: Ending): Promise<void> {
    this.isClosing = true;
    this.saveSoon();
    await this.loop;
    // If it has given up on the store already, one more try is enough.
    await (this.isFailing ? this.save(ending) : this.saveWithRetries(ending));
  }

  private async keepSaving(): Promise<void> {
    for (;;) {
      await this.wakeup.sleep(this.savedUpTo + INTERVAL_MS - performance.now());
      if (this.isClosing) return;
      await this.saveWithRetries();
      this.onSave();
    }
  }

  private saveWithRetries(ending?: Ending): Promise<void> {
    const save = async (): Promise<void> => {
      const startedAt = performance.now();
      await this.save(ending);
      this.savedUpTo = startedAt;
      this.isFailing = false;
    };
    return pRetry(save, {
      ...RETRIES,
      onFailedAttempt: ({ error, attemptNumber }) => {
        this.isFailing = true;
        if (attemptNumber === 1) this.onFirstError(error);
      },
      shouldRetry: ({ error, attemptNumber }) =>
        !(error instanceof UserError && error.code === 'disk_full') || attemptNumber < FULL_DISK_RETRIES,
    });
  }
}

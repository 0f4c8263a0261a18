import pRetry from 'p-retry';
import type { Ending } from '../../storage/records/round';
import { Wakeup } from '../executor/wakeup';

const INTERVAL_MS = 1000;
/** No new call goes out while answers older than this are unsaved, which bounds what a kill can lose. */
const MAX_UNSAVED_MS = 1800;
const RETRIES = { retries: Number.POSITIVE_INFINITY, factor: 1, minTimeout: 250, maxRetryTime: 60_000 };

/** Saves a lane's state every second, and sooner on request. It outlasts a store that fails for a while. */
export class Checkpoints {
  private readonly wakeup = new Wakeup();
  private readonly loop: Promise<void>;
  private savedUpTo = performance.now();
  private isClosing = false;

  public constructor(
    private readonly save: (ending?: Ending) => Promise<void>,
    /** Told after each save, and of the error that made it give up. */
    private readonly onSave: (error?: unknown) => void,
  ) {
    this.loop = this.keepSaving().catch(onSave);
  }

  public isBehind(now: number): boolean {
    return now - this.savedUpTo > MAX_UNSAVED_MS;
  }

  public saveSoon(): void {
    this.wakeup.wake();
  }

  /** Saves for the last time. */
  public async close(ending: Ending): Promise<void> {
    this.isClosing = true;
    this.saveSoon();
    await this.loop;
    await this.saveWithRetries(ending);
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
    return pRetry(async () => {
      const startedAt = performance.now();
      await this.save(ending);
      this.savedUpTo = startedAt;
    }, RETRIES);
  }
}

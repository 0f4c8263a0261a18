import { setTimeout as sleep } from 'node:timers/promises';
import { Wakeup } from '../executor/wakeup';

const INTERVAL_MS = 1000;
/** No new call goes out while answers older than this are unsaved, which bounds what a kill can lose. */
const MAX_UNSAVED_MS = 1800;
const PATIENCE_MS = 60_000;
const RETRY_MS = 250;

/** Saves a lane's state every second, and sooner on request. It outlasts a store that fails for a while. */
export class Checkpoints {
  private readonly wakeup = new Wakeup();
  private readonly loop: Promise<void>;
  private savedUpTo = performance.now();
  private isClosing = false;

  public constructor(
    private readonly save: (isLast: boolean) => Promise<void>,
    /** Told after each save, and of the error that made it give up. */
    private readonly onSave: (error?: unknown) => void,
  ) {
    this.loop = this.keepSaving().catch(onSave);
  }

  public isBehind(now: number): boolean {
    return now - this.savedUpTo > MAX_UNSAVED_MS;
  }

  public hurry(): void {
    this.wakeup.wake();
  }

  /** Saves for the last time. */
  public async close(): Promise<void> {
    this.isClosing = true;
    this.hurry();
    await this.loop;
    await this.saveWithRetries(true);
  }

  private async keepSaving(): Promise<void> {
    for (;;) {
      await this.wakeup.sleep(this.savedUpTo + INTERVAL_MS - performance.now());
      if (this.isClosing) return;
      await this.saveWithRetries(false);
      this.onSave();
    }
  }

  private async saveWithRetries(isLast: boolean): Promise<void> {
    const giveUpAt = performance.now() + PATIENCE_MS;
    for (;;) {
      const startedAt = performance.now();
      try {
        await this.save(isLast);
        this.savedUpTo = startedAt;
        return;
      } catch (error) {
        if (performance.now() > giveUpAt) throw error;
        await sleep(RETRY_MS);
      }
    }
  }
}

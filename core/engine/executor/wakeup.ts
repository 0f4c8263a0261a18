/** A sleep that something else can cut short. A wake while nobody sleeps ends the next sleep at once. */
export class Wakeup {
  private end?: () => void;
  private isPending = false;

  public sleep(milliseconds: number): Promise<void> | undefined {
    if (this.isPending) {
      this.isPending = false;
      return undefined;
    }
    return new Promise((resolve) => {
      const timer = Number.isFinite(milliseconds) ? setTimeout(this.wake, Math.min(milliseconds, 60_000)) : undefined;
      this.end = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  public readonly wake = (): void => {
    this.isPending = this.end === undefined;
    this.end?.();
    this.end = undefined;
  };
}

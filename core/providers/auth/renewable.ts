const MAX_MARGIN_MS = 5 * 60_000;
const RETRY_MS = 10_000;

/** A value that many callers share. It is loaded once, again before it expires, and never kept as a failure. */
export class Renewable<Value extends { readonly expiresAt?: number }> {
  private held?: { readonly value: Value; renewAt: number };
  private loading?: Promise<Value>;

  public constructor(private readonly load: () => Promise<Value>) {}

  public async get(): Promise<Value> {
    const { held } = this;
    if (held && Date.now() < held.renewAt) return held.value;
    try {
      return await this.reload();
    } catch (error) {
      const expiresAt = held?.value.expiresAt ?? 0;
      if (!held || Date.now() >= expiresAt) throw error;
      held.renewAt = Math.min(Date.now() + RETRY_MS, expiresAt);
      return held.value;
    }
  }

  /** All the callers that one value failed share one successor. */
  public replace(refused: Value): Promise<Value> {
    if (this.held?.value === refused) this.held = undefined;
    return this.get();
  }

  private reload(): Promise<Value> {
    this.loading ??= this.load()
      .then((value) => {
        const { expiresAt = Number.POSITIVE_INFINITY } = value;
        this.held = { value, renewAt: expiresAt - Math.min(MAX_MARGIN_MS, (expiresAt - Date.now()) / 4) };
        return value;
      })
      .finally(() => {
        this.loading = undefined;
      });
    return this.loading;
  }
}

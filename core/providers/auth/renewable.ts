const MAX_MARGIN_MS = 5 * 60_000;
const RETRY_MS = 10_000;

/** A value that many callers share. It is loaded once, and again before it expires. A failed load is not cached. */
export class Renewable<Value extends { readonly expiresAt?: number }> {
  private cached?: { readonly value: Value; renewAt: number };
  private loading?: Promise<Value>;

  public constructor(private readonly load: () => Promise<Value>) {}

  public async get(): Promise<Value> {
    const { cached } = this;
    if (cached && Date.now() < cached.renewAt) return cached.value;
    try {
      return await this.reload();
    } catch (error) {
      const expiresAt = cached?.value.expiresAt ?? 0;
      if (!cached || Date.now() >= expiresAt) throw error;
      cached.renewAt = Math.min(Date.now() + RETRY_MS, expiresAt);
      return cached.value;
    }
  }

  /** Loads a new value once, however many callers report the same rejected one. */
  public replace(rejected: Value): Promise<Value> {
    if (this.cached?.value === rejected) this.cached = undefined;
    return this.get();
  }

  private reload(): Promise<Value> {
    this.loading ??= this.load()
      .then((value) => {
        const { expiresAt = Number.POSITIVE_INFINITY } = value;
        this.cached = { value, renewAt: expiresAt - Math.min(MAX_MARGIN_MS, (expiresAt - Date.now()) / 4) };
        return value;
      })
      .finally(() => {
        this.loading = undefined;
      });
    return this.loading;
  }
}

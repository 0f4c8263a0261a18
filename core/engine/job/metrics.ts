import { type Counts, sumCounts } from '../../storage/records/tally';
import type { JobPorts } from './ports';

const INTERVAL_MS = 60_000;

/** Publishes what a step adds to its run's counts, once a minute. */
export class Metrics {
  private pending?: { readonly counts: Counts; readonly hasPrice: boolean };
  private emittedAt = Date.now();

  public constructor(private readonly ports: Pick<JobPorts, 'emitMetrics'>) {}

  public add(added: Counts, hasPrice: boolean): void {
    this.pending = { counts: sumCounts(this.pending ? [this.pending.counts, added] : [added]), hasPrice };
    if (Date.now() - this.emittedAt >= INTERVAL_MS) this.emit();
  }

  public emit(): void {
    if (!this.pending) return;
    const { counts, hasPrice } = this.pending;
    this.ports.emitMetrics({
      AnsweredRows: counts.answered,
      FallbackAnswers: counts.byFallback,
      FailedRows: counts.failed,
      ThrottledCalls: counts.throttled,
      InputTokens: counts.inputTokens,
      OutputTokens: counts.outputTokens,
      Usd: hasPrice ? counts.usd : undefined,
    });
    this.pending = undefined;
    this.emittedAt = Date.now();
  }
}

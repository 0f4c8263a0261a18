import { timeOfRun } from '../../core/contracts/run-id';
import type { RunEvent } from '../../core/engine/run/run';
import { dollars } from '../../core/providers/prices/spend';
import { progressCounter, type RunProgress, rowsDone } from '../../core/results/progress';
import type { BatchRecord } from '../../core/storage/records/batches';
import { duration, inert, number, warn } from '../terminal';

const NOTABLE_WAIT_MS = 1500;
const RATE_WINDOW_MS = 20_000;
/** In a log there is no line to redraw, so a new one is written this often. */
const LOG_INTERVAL_MS = 30_000;

/** Rows, rate, spend and time left, on stderr. */
export class Progress {
  private readonly recent: { at: number; done: number }[] = [];
  private readonly progressAfter = progressCounter();
  private loggedAt = Date.now();
  private batchesLine?: string;
  private isDrawn = false;
  private hasExplainedWait = false;

  public show(progress: RunProgress): void {
    // The provider's words may be too long for the line, and a log would get them only much later.
    const wait = describeWait(progress);
    if (wait && !this.hasExplainedWait) this.say(inert(wait));
    this.hasExplainedWait ||= wait !== undefined;
    this.draw(this.describe(progress));
  }

  public showEvent(event: RunEvent, isStopping: boolean): void {
    if (event.kind === 'preparing') {
      const { stage, rows } = event.prepared;
      this.draw(stage === 'splitting' ? `Checking the dataset: ${number(rows)} rows` : 'Looking for answers to reuse');
    } else if (event.kind === 'prepared') {
      this.clear();
      const { series } = event.prepared;
      if (series && series !== event.run)
        this.say(`Going on with the unfinished run of ${new Date(timeOfRun(series)).toLocaleString()}`);
      for (const warning of event.prepared.warnings) warn(warning);
    } else if (event.kind === 'progress') {
      const progress = this.progressAfter(event);
      if (event.tally) this.show(progress);
    } else if (event.kind === 'batchesOpen') this.showBatches(event.record, isStopping);
    else if (event.kind === 'storeFailing')
      this.say(`Nothing is sent until the answers can be stored: ${event.error.message}`);
    else if (event.kind === 'batchesLeftOpen') warn(event.error.message);
  }

  /** Shows a line that the next one replaces. */
  private draw(line: string): void {
    if (process.stderr.isTTY) {
      this.clear();
      process.stderr.write(line.slice(0, (process.stderr.columns || 80) - 1));
      this.isDrawn = true;
    } else if (Date.now() - this.loggedAt >= LOG_INTERVAL_MS) {
      this.loggedAt = Date.now();
      console.error(line);
    }
  }

  /** Batches take hours, so a line is written only when something has changed. */
  private showBatches({ open, summary }: BatchRecord, isCancelling: boolean): void {
    const rows = open.reduce((sum, batch) => sum + batch.rows, 0);
    const batches = `${number(open.length)} ${open.length === 1 ? 'batch' : 'batches'} of ${number(rows)} rows`;
    const line = isCancelling
      ? `Cancelling ${batches}, which can take ten minutes. Ctrl-C again leaves their answers to the next run.`
      : `Waiting for ${batches}; ${number(summary.answered)} answered so far`;
    if (line !== this.batchesLine) this.say(line);
    this.batchesLine = line;
  }

  public say(message: string): void {
    this.clear();
    console.error(message);
  }

  public clear(): void {
    if (this.isDrawn) process.stderr.write('\r\x1b[K');
    this.isDrawn = false;
  }

  private describe(progress: RunProgress): string {
    const { rows, counts } = progress;
    const now = { at: Date.now(), done: rowsDone(progress) };
    this.recent.push(now);
    while (this.recent.length > 2 && now.at - (this.recent[0] ?? now).at > RATE_WINDOW_MS) this.recent.shift();
    const first = this.recent[0] ?? now;
    const perSecond = ((now.done - first.done) * 1000) / Math.max(1, now.at - first.at);
    const pace =
      perSecond > 0 ? `${number(perSecond * 60)}/min, ${duration((rows - now.done) / perSecond)} left` : undefined;
    return [
      describeProgress(progress),
      (counts.retrying && `retrying: ${counts.retrying}`) || (pace ?? (counts.throttled > 0 && 'waiting for quota')),
    ]
      .filter(Boolean)
      .join(', ');
  }
}

/** Why no answers come, once that has lasted or is going to. */
export function describeWait({ counts: { throttling } }: RunProgress): string | undefined {
  const now = Date.now();
  if (!throttling || Math.max(now, throttling.retryAt ?? 0) - throttling.since < NOTABLE_WAIT_MS) return undefined;
  const { since, retryAt = 0, message } = throttling;
  const next = retryAt > now ? `, and asked to wait ${duration((retryAt - now) / 1000)} more` : '';
  return `Throttled for ${duration((now - since) / 1000)}${next}: ${message}`;
}

export function describeProgress(progress: RunProgress): string {
  const { rows, counts, isPriced } = progress;
  return [
    `${number(rowsDone(progress))}/${number(rows)} rows`,
    counts.failed > 0 && `${number(counts.failed)} failed`,
    isPriced ? dollars(counts.usd) : `${number(counts.inputTokens + counts.outputTokens)} tokens`,
  ]
    .filter(Boolean)
    .join(', ');
}

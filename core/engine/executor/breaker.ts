import { FAILURE_KINDS, type Failure, isAboutContent } from '../../providers/replies/failures';
import { isTransient } from './retry-policy';

const SHORT_STREAK = 20;
const LONG_STREAK = 200;
/** What looks like an outage may be bad rows that stand together, so this many from elsewhere are tried too. */
const PROBES = 8;

/**
 * Notices a failure that would fail every row, such as a wrong model or a cap too small for any answer.
 *
 * Refusals come back faster than answers, so a streak of them proves nothing while calls are in flight.
 * The executor holds new rows back, and stops only if none of the calls under way succeeds.
 */
export class Breaker {
  /** The failure that seems to concern every row, if one does. */
  public suspect?: Failure;
  private streak = 0;
  private probes = 0;

  public constructor(
    public hasAnswers: boolean,
    private readonly toleratedRows: number,
  ) {}

  public answered(): void {
    this.hasAnswers = true;
    this.streak = 0;
    this.probes = 0;
    this.suspect = undefined;
  }

  /** Whether to try a row from elsewhere in the dataset, while new rows are held back. */
  public get wantsProbe(): boolean {
    return this.suspect !== undefined && isTransient(this.suspect) && this.probes < PROBES;
  }

  public probed(): void {
    this.probes++;
  }

  /** Called for a row's first failure only, so that one stubborn row is no streak. */
  public failed(failure: Failure): void {
    if (isAboutContent(failure.code) || ++this.streak < this.limitFor(failure)) return;
    const wayOn = isTransient(failure) ? '' : '; if only those are at fault, a higher tolerance goes past them';
    this.suspect = { ...failure, summary: `${failure.summary}. That was ${this.streak} rows in a row${wayOn}` };
  }

  private limitFor(failure: Failure): number {
    if (isTransient(failure)) return SHORT_STREAK;
    const hasWorked = this.hasAnswers && FAILURE_KINDS[failure.code].scope === 'request';
    return Math.max(hasWorked ? LONG_STREAK : SHORT_STREAK, this.toleratedRows + 1);
  }
}

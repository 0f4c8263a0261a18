import { type Budget, budgetLeft, mapBudget, NOTHING, plus, type Spend, tighter } from '../providers/prices/spend';
import { hasOpenBatches } from './batch-files';
import { asSpend, countedIn, GroupMonth, type MonthRecord, type Reservation } from './group-month';
import { RunFiles } from './run-files';
import type { Store } from './store';

type RoundName = Pick<Reservation, 'run' | 'attempt' | 'round'>;

/** What a round needs is reserved by other jobs' runs, which may not spend all of it. */
export class BudgetReservedError extends Error {
  public override readonly name = 'BudgetReservedError';
}

/**
 * One job's access to its group's monthly budget.
 *
 * A round reserves its part before any lane starts, and the parts never add up to more than is left. The part
 * stays reserved through any kill, until the lanes' own records settle it.
 */
export class GroupAccount {
  public constructor(
    public readonly budget: Budget,
    private readonly groupStore: Store,
    private readonly job: string,
    private readonly jobStore: Store,
  ) {}

  /**
   * Settles the job's earlier round, and reserves up to `wanted` for this one. It takes only some of what is free,
   * so that other jobs can start, unless that has proved `tooSmall`.
   */
  public async reserve(name: RoundName, wanted: Budget, time: number, tooSmall?: Budget): Promise<Reservation> {
    const month = new GroupMonth(this.groupStore, time);
    const record = await month.update(async (earlier) => {
      const own = this.ownIn(earlier);
      if (own && isSameRound(own, name)) return undefined;
      const { settled, reservations } = own ? await this.settled(earlier, own) : earlier;
      const free = budgetLeft(this.budget, countedIn({ settled, reservations }));
      const running = reservations.filter(({ hasEnded }) => !hasEnded).length;
      const amount = tighter(wanted, tooSmall ? free : mapBudget(free, (limit) => limit / (running + 2)));
      // Its earlier round is settled all the same, or two jobs could wait for each other.
      if (tooSmall && running > 0 && !exceeds(amount, tooSmall)) return own && { version: 1, settled, reservations };
      const isPartial = exceeds(running > 0 ? wanted : tighter(wanted, free), amount);
      return { version: 1, settled, reservations: [...reservations, { job: this.job, ...name, amount, isPartial }] };
    });
    const reservation = this.ownIn(record);
    if (!reservation) throw new BudgetReservedError("Other jobs' runs have reserved the rest of the group's budget");
    return reservation;
  }

  /** The job's reservation this month, if its run is not known to be over. */
  public async findOpen(): Promise<Reservation | undefined> {
    const own = this.ownIn(await new GroupMonth(this.groupStore).read());
    return own?.hasEnded ? undefined : own;
  }

  /** Gives back what the round did not spend. None of its lanes may still be at work. */
  public async release(name: RoundName): Promise<void> {
    await new GroupMonth(this.groupStore).update(async (record) => {
      const own = this.ownIn(record);
      if (!own || !isSameRound(own, name)) return undefined;
      // Settling would count an open batch's worst case for good.
      if (!(await hasOpenBatches(this.jobStore))) return this.settled(record, own);
      const ended = { ...own, amount: await this.spentUnder(own), hasEnded: true };
      return { ...record, reservations: record.reservations.map((each) => (each === own ? ended : each)) };
    });
  }

  /** What counts against the budget: all that is spent or reserved. */
  public async use(): Promise<{ budget: Budget; counted: Spend }> {
    return { budget: this.budget, counted: countedIn(await new GroupMonth(this.groupStore).read()) };
  }

  /** What the round's lanes have recorded. Where its files are gone, all of the reservation counts. */
  public async spentUnder({ run, attempt, round, amount }: Reservation): Promise<Spend> {
    const files = new RunFiles(this.jobStore, run);
    const lanes = (await files.readLanes(round)).filter((lane) => lane.attempt === attempt);
    if (lanes.length > 0) return lanes.reduce((total, lane) => plus(total, lane.ceiling ?? lane.spent), NOTHING);
    return (await files.findRound())?.attempt === attempt ? NOTHING : asSpend(amount);
  }

  private async settled(record: MonthRecord, own: Reservation): Promise<MonthRecord> {
    const reservations = record.reservations.filter((each) => each !== own);
    return { version: 1, settled: plus(record.settled, await this.spentUnder(own)), reservations };
  }

  private ownIn({ reservations }: MonthRecord): Reservation | undefined {
    return reservations.find(({ job }) => job === this.job);
  }
}

/** Whether it allows more in some unit. */
function exceeds(a: Budget, b: Budget): boolean {
  const noLimit = Number.POSITIVE_INFINITY;
  return (['tokens', 'usd'] as const).some((unit) => (a[unit] ?? noLimit) > (b[unit] ?? noLimit));
}

function isSameRound(a: RoundName, b: RoundName): boolean {
  return a.run === b.run && a.attempt === b.attempt && a.round === b.round;
}

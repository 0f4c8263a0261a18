import {
  type Budget,
  isLimited,
  isWithin,
  larger,
  mapBudget,
  minus,
  NOTHING,
  plus,
  type Spend,
  tighter,
} from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';
import type { Ending } from '../../storage/records/round';

/** Room for this many more calls is recorded ahead, whatever the recent rate. */
const SPARE_CALLS = 8;
/** A ceiling leaves room for twice the recent growth, counting no more than this part of the share. */
const MAX_GROWTH = 0.01;
/** Calls in flight reserve this part of `maxAtRisk` at most, so that others can follow them before the next checkpoint. */
const IN_FLIGHT_PART = 0.75;

export const OVERRUN: Failure = {
  code: 'over_budget',
  summary:
    'A call took more than its worst case, so the budget cannot be kept; check that the server honours MaxTokens and that its price is right, or raise maxInputTokens',
};

export const OVERRUN_ENDING: Ending = { kind: 'failure', failure: OVERRUN };

/**
 * One lane's share of a budget. A call's worst case is reserved before it is sent, and settled from its usage.
 *
 * A call may go only under a ceiling that is already in the store. After a kill the whole ceiling counts as
 * spent, so it is kept just ahead of need.
 */
export class BudgetReservations {
  private reserved = NOTHING;
  private ceiling: Budget;
  private lastCommitted: Spend;
  private lastWanted = NOTHING;
  /** The worst case of a call that waits for a higher ceiling. */
  private awaited = NOTHING;
  private calls = 0;
  private readonly maxReserved: Budget;

  public constructor(
    private readonly share: Budget,
    public spent: Spend,
    /** How far a ceiling may be above what is spent. One call may always go. */
    private readonly maxAtRisk: Budget = {},
  ) {
    this.maxReserved = mapBudget(maxAtRisk, (limit) => limit * IN_FLIGHT_PART);
    this.ceiling = mapBudget(share, (_, unit) => spent[unit]);
    this.lastCommitted = spent;
  }

  public get isLimited(): boolean {
    return isLimited(this.share);
  }

  public get isOverspent(): boolean {
    return !isWithin(this.spent, this.share);
  }

  /** `no` may change once other calls have settled. `raise` means that a higher ceiling must be recorded first. */
  public admits(worst: Spend): 'yes' | 'raise' | 'no' {
    this.lastWanted = worst;
    this.awaited = NOTHING;
    const needed = plus(this.committed, worst);
    if (!isWithin(needed, this.share)) return 'no';
    if (this.calls > 0 && !isWithin(plus(this.reserved, worst), this.maxReserved)) return 'no';
    if (isWithin(needed, this.ceiling)) return 'yes';
    this.awaited = worst;
    return 'raise';
  }

  public reserve(worst: Spend): void {
    this.reserved = plus(this.reserved, worst);
    this.calls++;
  }

  /** Returns whether the call stayed within its worst case, in every unit that has a limit. */
  public settle(worst: Spend, actual: Spend): boolean {
    this.reserved = minus(this.reserved, worst);
    this.calls--;
    this.spent = plus(this.spent, actual);
    return isWithin(
      actual,
      mapBudget(this.share, (_, unit) => worst[unit]),
    );
  }

  /** Has `store` record a new ceiling. Until it has, the lower of the old and the new one holds. */
  public async record(store: (ceiling: Spend) => Promise<void>): Promise<void> {
    const { committed } = this;
    const growth = tighter(
      minus(committed, this.lastCommitted),
      mapBudget(this.share, (limit) => limit * MAX_GROWTH),
    );
    const ample = plus(plus(plus(committed, growth, 2), this.reserved, 0.25), this.lastWanted, SPARE_CALLS);
    const highest = mapBudget(this.maxAtRisk, (limit, unit) => this.spent[unit] + limit);
    const wanted = larger(tighter(ample, highest), plus(committed, this.awaited));
    // A call that overran its worst case can leave more committed than the share.
    const ceiling = plus(committed, minus(tighter(wanted, this.share), committed));
    const limits = mapBudget(this.share, (limit, unit) => Math.min(limit, wanted[unit]));
    this.lastCommitted = committed;
    this.ceiling = tighter(this.ceiling, limits);
    await store(ceiling);
    this.ceiling = limits;
  }

  private get committed(): Spend {
    return plus(this.spent, this.reserved);
  }
}

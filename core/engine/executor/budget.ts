import {
  type Budget,
  isWithin,
  mapBudget,
  minus,
  NOTHING,
  plus,
  type Spend,
  tighter,
} from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';

/** Room for this many more calls is recorded ahead, whatever the recent rate. */
const SPARE_CALLS = 8;
/** However fast it spends, a ceiling is no more than twice this part of the share ahead, which bounds what a kill forfeits. */
const MAX_GROWTH = 0.01;

export const OVERRUN: Failure = {
  code: 'over_budget',
  summary:
    'A call took more than its worst case, so the budget cannot be kept; check that the server honours MaxTokens, or raise maxInputTokens',
};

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

  public constructor(
    private readonly share: Budget,
    public spent: Spend,
  ) {
    this.ceiling = mapBudget(share, (_, unit) => spent[unit]);
    this.lastCommitted = spent;
  }

  /** `raise` means that the call fits the share, but needs a higher ceiling to be recorded first. */
  public admits(worst: Spend): 'yes' | 'raise' | 'no' {
    this.lastWanted = worst;
    const needed = plus(this.committed, worst);
    if (!isWithin(needed, this.share)) return 'no';
    return isWithin(needed, this.ceiling) ? 'yes' : 'raise';
  }

  public reserve(worst: Spend): void {
    this.reserved = plus(this.reserved, worst);
  }

  /** Returns whether the call stayed within its worst case, in every unit that has a limit. */
  public settle(worst: Spend, actual: Spend): boolean {
    this.reserved = minus(this.reserved, worst);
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
    const wanted = plus(plus(plus(committed, growth, 2), this.reserved, 0.25), this.lastWanted, SPARE_CALLS);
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

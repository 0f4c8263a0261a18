import type { Tolerance as ToleranceSpec } from '../core/contracts/run';
import type { Budget as Limits } from '../core/providers/prices/spend';
import { numberInRange } from './private/validation';

/** A hard limit on what a job spends. Each call's worst case is reserved before it is sent. */
export class Budget {
  /** In US dollars, at the model's list price or the job's `price`. */
  public static usd(dollars: number): Budget {
    return new Budget({ usd: numberInRange('Budget.usd', dollars, 0) });
  }

  /** In input and output tokens together. */
  public static tokens(tokens: number): Budget {
    return new Budget({ tokens: numberInRange('Budget.tokens', tokens, 0) });
  }

  /** No limit. */
  public static unlimited(): Budget {
    return new Budget({});
  }

  /** @internal */
  public readonly _limits: Limits;

  private constructor(limits: Limits) {
    this._limits = limits;
  }
}

/** What a model costs, in US dollars. */
export interface ModelPrice {
  /** For a million input tokens. */
  readonly inputPerMillion: number;
  /** For a million output tokens. */
  readonly outputPerMillion: number;
  /**
   * For a million input tokens from the provider's prompt cache.
   * @default - as much as other input
   */
  readonly cachedInputPerMillion?: number;
  /**
   * A fee on top of the tokens, such as for a web search.
   * @default 0
   */
  readonly perRequest?: number;
}

/** How many rows may be unreadable or fail before the run fails. */
export class Tolerance {
  /** A number of rows. */
  public static rows(count: number): Tolerance {
    return new Tolerance({ count: numberInRange('Tolerance.rows', count, 0) });
  }

  /** A share of the rows, from 0 to 1. */
  public static share(share: number): Tolerance {
    return new Tolerance({ share: numberInRange('Tolerance.share', share, 0, 1) });
  }

  /** @internal */
  public readonly _spec: ToleranceSpec;

  private constructor(spec: ToleranceSpec) {
    this._spec = spec;
  }
}

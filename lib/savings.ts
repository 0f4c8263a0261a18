import type { ModelPrice } from './budget';
import type { ModelEndpoint } from './model-endpoint';

/**
 * Ways in which a job may cut its bill. Each run asks a random sample of its rows both ways, takes the cheapest way
 * that the sample certifies, and asks plainly if none is.
 */
export interface Savings {
  /**
   * The share of rows that must get the answer of the plain request, with 95% confidence, such as 0.95.
   *
   * Answers agree if the closed fields of their schema do, or with no such field, their text.
   */
  readonly agreement: number;

  /**
   * Allows several rows to a call. Every field of the answer must be an enum, a boolean or an integer.
   *
   * Rows in a pack can see each other, so one can sway the answer to another.
   *
   * @default false
   */
  readonly pack?: boolean;

  /**
   * A model that is asked first, and keeps the rows of which it is sure.
   *
   * @default - only the job's own model is asked
   */
  readonly cheaperModel?: string;

  /**
   * Where the cheaper model is served.
   *
   * @default - the job's endpoint
   */
  readonly cheaperEndpoint?: ModelEndpoint;

  /**
   * The cheaper model's price.
   *
   * @default - its list price
   */
  readonly cheaperPrice?: ModelPrice;
}

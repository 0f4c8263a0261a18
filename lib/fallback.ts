import type { ModelPrice } from './budget';
import type { ModelEndpoint } from './model-endpoint';

/** A model to ask when those before it gave no answer. It gets the same request. */
export interface Fallback {
  /** The model's name, as its endpoint spells it. */
  readonly model: string;

  /**
   * Where the model is called.
   * @default - the first choice's endpoint
   */
  readonly endpoint?: ModelEndpoint;

  /**
   * What the model costs in live calls.
   * @default - its list price, where one is published
   */
  readonly price?: ModelPrice;
}

import type { StandInSpec } from '../core/contracts/stand-in';

/**
 * What a deploy goes on with when the model and its fallbacks give no answer.
 *
 * The text must fit the request's schema, or be the arguments of the tool that it forces. It is never stored as an answer.
 */
export class Unanswered {
  /** Go on with this text. */
  public static use(text: string): Unanswered {
    return new Unanswered({ text });
  }

  /** Go on with the completion's previous answer; or with this text, where it has none that fits. */
  public static keepPrevious(firstText: string): Unanswered {
    return new Unanswered({ text: firstText, keepPrevious: true });
  }

  /** @internal */
  public readonly _spec: StandInSpec;

  private constructor(spec: StandInSpec) {
    this._spec = spec;
  }
}

import type { ExpectationSpec } from '../core/gates/expectations';

/** The bounds of a number, both included. */
export interface NumberRange {
  /**
   * The lowest value that passes.
   * @default - no lower bound
   */
  readonly min?: number;
  /**
   * The highest value that passes.
   * @default - no upper bound
   */
  readonly max?: number;
}

/** How text is compared. */
export interface TextOptions {
  /**
   * Whether upper and lower case count as the same.
   * @default false
   */
  readonly ignoreCase?: boolean;
}

/** Lets one failed verdict through. */
export interface Waiver {
  /** The verdict's key, from its failure message. A changed request has another key, and is judged again. */
  readonly key: string;
  /** Why it may pass. It is recorded with the verdict. */
  readonly reason: string;
}

/** Makes an answer a gate. */
export interface GateOptions {
  /**
   * What the answer must be like. If one does not hold, or there is no answer, the deploy or the run fails.
   * @default - any answer will do
   */
  readonly expect?: Expectation[];

  /**
   * The field in which the model explains itself, shown when an expectation fails.
   * @default - the first of reason, reasoning, rationale and explanation that the answer has
   */
  readonly reasonField?: string;

  /**
   * Report the verdict but stop nothing, while a gate is tried out.
   * @default false
   */
  readonly advisory?: boolean;

  /**
   * Single verdicts to let through, such as for a hotfix.
   * @default - none
   */
  readonly waivers?: Waiver[];
}

/**
 * Something that must hold for an answer, and for each of its choices.
 *
 * A field is a path such as `risks[0].level` into the answer's JSON or its tool call's arguments; a missing
 * field fails. In a job, expected text is a template, so `'{{ label }}'` takes it from a column.
 */
export class Expectation {
  /** The field has this value. */
  public static fieldEquals(field: string, value: any): Expectation {
    return Expectation.fieldOneOf(field, [value ?? null]);
  }

  /** The field has one of these values. */
  public static fieldOneOf(field: string, values: any[]): Expectation {
    return new Expectation({ kind: 'oneOf', field, values });
  }

  /** The field is a number in this range. */
  public static fieldInRange(field: string, bounds: NumberRange): Expectation {
    return new Expectation({ kind: 'between', field, min: bounds.min, max: bounds.max });
  }

  /** In a job: the field is a number between the values of two templates, such as `'{{ low }}'` and `'{{ high }}'`. */
  public static fieldBetween(field: string, min: string, max: string): Expectation {
    return new Expectation({ kind: 'between', field, min, max });
  }

  /**
   * The answer's whole text is this text, apart from white space around either.
   *
   * Other languages reserve this name, and use `textEquals`.
   *
   * @jsii ignore
   */
  public static equals(text: string, options?: TextOptions): Expectation {
    return Expectation.textEquals(text, options);
  }

  /** The answer's whole text is this text, apart from white space around either. In TypeScript it is also `equals`. */
  public static textEquals(text: string, options?: TextOptions): Expectation {
    return new Expectation({ kind: 'equals', text, ignoreCase: options?.ignoreCase });
  }

  /** The answer's text contains this text. */
  public static contains(text: string, options?: TextOptions): Expectation {
    return new Expectation({ kind: 'contains', text, ignoreCase: options?.ignoreCase });
  }

  /** The answer's text does not contain this text. */
  public static lacks(text: string, options?: TextOptions): Expectation {
    return new Expectation({ kind: 'lacks', text, ignoreCase: options?.ignoreCase });
  }

  /** The answer's text matches this JavaScript regular expression. */
  public static matches(pattern: string, options?: TextOptions): Expectation {
    return new Expectation({ kind: 'matches', text: pattern, ignoreCase: options?.ignoreCase });
  }

  /** The model called this tool. */
  public static calledTool(name: string): Expectation {
    return new Expectation({ kind: 'calledTool', tool: name });
  }

  /** @internal */
  public readonly _spec: ExpectationSpec;

  private constructor(spec: ExpectationSpec) {
    this._spec = spec;
  }
}

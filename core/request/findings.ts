import type { ChatRequest, PropertyName } from './schema';

export type Path = readonly PropertyKey[];

/** Something wrong with one property. `message` continues a sentence that starts with the property's name. */
export interface Finding {
  readonly path: Path;
  readonly message: string;
  /** A warning lets the request through. */
  readonly warning?: boolean;
}

/** A check across properties. */
export interface Rule {
  /** The rule runs when the first of these is set, and waits for the deployment if any is known only then. */
  readonly reads: readonly [PropertyName, ...PropertyName[]];
  check(request: ChatRequest): Iterable<Finding>;
}

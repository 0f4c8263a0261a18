import type { Target } from '../../core/engine/forget/target';
import type { LeaseOptions } from '../../core/storage/lease';

/** Where rows are forgotten: a stack, or a state folder. */
export interface Scope {
  readonly all: Target[];
  /** Undefined where the user named no job. */
  readonly named?: Target[];
  /** What it holds no key to, besides what no scope does. */
  readonly unreachable: string[];
  leaseOptions(target: Target): LeaseOptions;
  /** Removes what belongs to no run, and returns its addresses. */
  eraseLeftovers?(targets: Target[], isDryRun: boolean): Promise<string[]>;
  /** Called once a target's lock is free again. */
  onReleased?(target: Target): Promise<unknown>;
}

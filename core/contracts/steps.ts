// What passes between a job's state machine and its function. None of it grows with the dataset.
// An execution that is under way during an upgrade holds these names, so they stay as they are.

import type { Member } from './group';

/** `plan` is the machine's name for a run's step `prepare`. */
export type Step = 'begin' | 'plan' | 'work' | 'collect' | 'finish';

/** The machine's state between steps. */
export interface Cursor {
  /** The step to call after `waitSeconds`, or how the execution ends. */
  readonly next: Step | 'succeed' | 'fail';
  readonly waitSeconds: number;
  /** Set once the execution has the job's lock. `turn` is its generation of that lock. */
  readonly run?: string;
  readonly turn?: number;
  readonly attempt?: number;
  /** In a group's machine, the job that the execution is for. */
  readonly job?: Member;
  /** The Map's items. */
  readonly lanes?: LaneCursor[];
  /** What the machine caught, or what a step found wrong, in words that quote no prompt or answer. */
  readonly error?: { readonly Error: string; readonly Cause?: string };
  /** The execution's output, or why it failed. */
  readonly output?: object;
  readonly cause?: string;
  readonly status?: string;
}

export interface LaneCursor {
  readonly job?: Member;
  readonly run: string;
  readonly turn: number;
  readonly lane: number;
  readonly again: boolean;
  readonly waitSeconds: number;
  /** How often the lane has been called. */
  readonly calls: number;
  /** The end of a wait that the provider asked for, in epoch milliseconds. */
  readonly notBefore?: number;
}

export interface Execution {
  readonly arn: string;
  readonly startTime: string;
}

export function stateMachineOf(execution: string): string {
  return execution.replace(/:execution:([^:]+):.*/, ':stateMachine:$1');
}

export type StepEvent =
  | { readonly step: 'work'; readonly cursor: LaneCursor }
  | {
      readonly step: Exclude<Step, 'work'>;
      readonly cursor: Cursor;
      readonly execution: Execution;
      readonly input?: unknown;
    }
  | { readonly step: 'housekeeping' };

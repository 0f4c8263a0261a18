import type { Budget } from '../providers/prices/spend';

/** One job of a group, and where it keeps its files. */
export interface Member {
  /** As events and metrics give it, and as the field `job` of an execution's input does. */
  readonly name: string;
  /** Its path in the stack, as commands take it. */
  readonly id: string;
  readonly root: string;
  /** Set where it is not the group's. */
  readonly bucket?: string;
}

/** A `JobGroup` as plain data. */
export interface GroupSpec {
  readonly name: string;
  readonly stateMachine: string;
  readonly jobs: Member[];
  readonly monthlyBudget: Budget;
}

/** The suffixes of a group's stack outputs. Its jobs have none, as a stack holds only 200. */
export const GROUP_OUTPUTS = { stateMachine: 'StateMachine', jobs: 'Jobs' } as const;
export const GROUP_RESOURCE_TYPE = 'Custom::CompletionJobGroup';

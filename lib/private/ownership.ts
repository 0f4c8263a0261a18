import type { IConstruct } from 'constructs';

/** From the global registry, so that every copy of this package in an app sees the same mark. */
const OURS = Symbol.for('cdk-chat-completions.ours');

/** Says that a construct and all under it are this package's machinery, which `PromptText` leaves out. */
export function markAsOurs(construct: IConstruct): void {
  Object.defineProperty(construct, OURS, { value: true });
}

export function isOurs(construct: IConstruct): boolean {
  return construct.node.scopes.some((scope) => OURS in scope);
}

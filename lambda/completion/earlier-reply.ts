import { setTimeout as sleep } from 'node:timers/promises';
import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import { CompletionKeys } from '../../core/storage/layout';
import { readRecord, type Store, writeRecord } from '../../core/storage/store';
import type { Attributes } from '../cloudformation/reply';

/** A VPC may have no route to CloudFormation. */
const STATUS_TIMEOUT_MS = 5000;

/** What a resource's properties alone say about it. */
export interface DeclaredResource {
  readonly store: Store;
  readonly name: string;
  readonly sensitive?: boolean;
  /** The same, as JSON text, whenever the properties are the same. It is part of a stored key. */
  readonly identity: unknown[];
}

interface StoredReply {
  readonly attributes: Attributes;
  /** The key of the last answer that the stack had by then, or null if it had none. */
  readonly key?: string | null;
  readonly isUnanswered?: boolean;
  readonly isStandIn?: boolean;
}

/**
 * What a resource replied when these properties last succeeded. A rollback brings them back, and must get that reply:
 * since then an outage may have begun or ended, a gate's model may have said no, or a provider's settings changed.
 */
export class EarlierReply {
  private readonly store: Store;
  private readonly key: string;
  private readonly stackId: string;

  public constructor(
    { store, name, identity }: DeclaredResource,
    { StackId, LogicalResourceId }: CloudFormationCustomResourceEvent<unknown>,
  ) {
    this.store = store;
    this.stackId = StackId;
    this.key = new CompletionKeys(name).reply(JSON.stringify([StackId, LogicalResourceId, ...identity]));
  }

  /** Only a rollback gets a reply that had no answer. A user who goes back to its properties asks again. */
  public async find(): Promise<StoredReply | undefined> {
    const stored = await readRecord<StoredReply & { version: 1 }>(this.store, this.key, 1);
    return stored?.isUnanswered && !(await this.mayBeRollback()) ? undefined : stored;
  }

  public record(reply: StoredReply): Promise<void> {
    return writeRecord(this.store, this.key, { version: 1, ...reply });
  }

  /** The event does not say. Where the stack's status is out of reach, a rollback is the safe guess. */
  private async mayBeRollback(): Promise<boolean> {
    const { describeStack } = await import('../../core/aws/stacks');
    const stack = await Promise.race([
      describeStack(this.stackId).catch(() => undefined),
      sleep(STATUS_TIMEOUT_MS, undefined, { ref: false }),
    ]);
    return stack?.StackStatus !== 'UPDATE_IN_PROGRESS';
  }
}

import type { CompletionSpec } from '../../core/contracts/completion';
import { CompletionKeys } from '../../core/storage/layout';
import { readRecord, type Store, writeRecord } from '../../core/storage/store';
import type { Attributes } from '../cloudformation/reply';
import type { ResourceEvent } from '../cloudformation/resource';

/**
 * What a gate replied when it let a deploy through. A rollback brings those same properties back, and must not be
 * judged again: the gate may have been excused for having no answer, and the model may since have said no.
 */
export class PassedGate {
  private readonly key: string;

  public constructor(
    private readonly store: Store,
    { StackId, LogicalResourceId }: ResourceEvent,
    spec: CompletionSpec,
  ) {
    // CloudFormation does not keep the order of a map's keys.
    const { properties, ...settings } = spec;
    const subject = JSON.stringify([StackId, LogicalResourceId, settings, Object.entries(properties).sort()]);
    this.key = new CompletionKeys(spec.name).passedGate(subject);
  }

  public async find(): Promise<Attributes | undefined> {
    return (await readRecord<{ version: 1; attributes: Attributes }>(this.store, this.key, 1))?.attributes;
  }

  public record(attributes: Attributes): Promise<void> {
    return writeRecord(this.store, this.key, { version: 1, attributes });
  }
}

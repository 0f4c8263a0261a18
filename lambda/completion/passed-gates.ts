import type { CompletionSpec } from '../../core/contracts/completion';
import { CompletionKeys } from '../../core/storage/layout';
import { readRecord, type Store, writeRecord } from '../../core/storage/store';
import type { Attributes } from '../cloudformation/reply';

interface Passed {
  readonly attributes: Attributes;
  /** The answer's key, if there was an answer. */
  readonly key?: string;
}

/**
 * What a gate replied when it let a deploy through. A rollback brings those same properties back, and must not be
 * judged again: the gate may have been excused for having no answer, and the model may since have said no.
 */
export class PassedGate {
  private readonly key: string;

  public constructor(
    private readonly store: Store,
    { StackId, LogicalResourceId }: { StackId: string; LogicalResourceId: string },
    spec: CompletionSpec,
  ) {
    // CloudFormation does not keep the order of a map's keys.
    const { properties, ...settings } = spec;
    const subject = JSON.stringify([StackId, LogicalResourceId, settings, Object.entries(properties).sort()]);
    this.key = new CompletionKeys(spec.name).passedGate(subject);
  }

  public find(): Promise<Passed | undefined> {
    return readRecord<Passed & { version: 1 }>(this.store, this.key, 1);
  }

  public record(passed: Passed): Promise<void> {
    return writeRecord(this.store, this.key, { version: 1, ...passed });
  }
}

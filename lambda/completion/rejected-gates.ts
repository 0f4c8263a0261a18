import type { CompletionSpec } from '../../core/contracts/completion';
import { messageOf, QuotingError } from '../../core/errors';
import { overrideFor } from '../../core/gates/gate';
import type { CompletionResult } from '../../core/results/completion';
import { CompletionKeys } from '../../core/storage/layout';
import { readRecord, type Store, writeRecord } from '../../core/storage/store';
import { log } from '../log';

interface Rejection {
  readonly version: 1;
  readonly reason: string;
  readonly address: string;
}

/**
 * A gate's no on a stack's first deploy. The next deploy makes a new bucket, so the no is remembered outside the stack.
 * The record holds only what the stack's events show. Where its store is out of reach, deploys go on without it.
 */
export class RejectedGate {
  public constructor(
    private readonly store: Store,
    private readonly spec: CompletionSpec,
  ) {}

  public async refuseToAskAgain(key: string): Promise<void> {
    if (overrideFor(this.spec.gate, key)) return;
    const earlier = await readRecord<Rejection>(this.store, this.recordKey(key), 1).catch(report);
    if (!earlier) return;
    const source = `This is an earlier deploy's answer, which is kept at ${earlier.address}`;
    const summary = `The model said no. To let it through once, waive the key ${key}.\n${source}`;
    throw new QuotingError(summary, `${earlier.reason}\n${source}`, 'rejected');
  }

  /** Says whether it could. */
  public async record({ key, address }: CompletionResult, reason: string): Promise<boolean | undefined> {
    const written = writeRecord<Rejection>(this.store, this.recordKey(key), { version: 1, reason, address });
    return written.then(() => true, report);
  }

  private recordKey(key: string): string {
    return new CompletionKeys(this.spec.name).rejection(JSON.stringify([key, this.spec.gate?.expectations]));
  }
}

function report(error: unknown): undefined {
  log({ error: `The record of a gate's earlier no is out of reach: ${messageOf(error)}` });
  return undefined;
}

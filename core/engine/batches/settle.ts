import { messageOf, QuotingError, summaryOf, UserError } from '../../errors';
import { baseUrlOf, hostOf } from '../../providers/endpoints/endpoint';
import { type EndpointSpec, secretsOf } from '../../providers/endpoints/spec';
import { JOB_KEYS } from '../../storage/layout';
import type { BatchRecord } from '../../storage/records/batches';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Store } from '../../storage/store';
import { type BatchPorts, OpenBatches } from './open-batches';
import { cancelTimeOf, type Wait } from './timing';

/** A run that finds batches open. */
export interface NextRun {
  readonly prepared: PreparedRun;
  /** The runs whose answers it will use. */
  readonly reuses: string[];
  /** In epoch milliseconds. */
  readonly startedAt: number;
}

/**
 * Brings open batches to an end, with their answers in the ledger of the run that bought them. They are waited for
 * if `nextRun` would submit the same requests, and are cancelled otherwise. Returns nothing once none is open.
 */
export async function settleOpenBatches(
  store: Store,
  record: BatchRecord,
  current: EndpointSpec,
  ports: BatchPorts,
  nextRun?: NextRun,
): Promise<Wait | undefined> {
  const cancelAt = nextRun ? cancelTimeFor(nextRun, record) : 0;
  try {
    return await OpenBatches.use(store, record, endpointFor(current, record), ports, async (batches) => {
      // Rows whose batch was never created are the next run's to submit, under its own budget.
      await batches.pollAll(Date.now() >= cancelAt ? 'cancel' : 'wait');
      if (record.open.length === 0) return undefined;
      return batches.nextPoll(nextRun?.startedAt ?? Date.now(), cancelAt);
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const about = (cause: string): string =>
      `Run ${record.run} left batches open at ${hostOf(record.endpoint)}, and they cannot be ended: ${cause}. ` +
      `To give them up, cancel them there and remove ${store.address(JOB_KEYS.batches)}`;
    throw new QuotingError(about(summaryOf(error)), about(messageOf(error)));
  }
}

function cancelTimeFor({ prepared, reuses, startedAt }: NextRun, record: BatchRecord): number {
  const { batchApi } = prepared.spec;
  const isWanted = prepared.fingerprint === record.fingerprint && reuses.includes(record.run);
  return batchApi && isWanted ? cancelTimeOf(batchApi, startedAt) : 0;
}

/** With today's credentials where the address is the same, as the recorded ones may have been replaced. */
function endpointFor(current: EndpointSpec, { endpoint: recorded }: BatchRecord): EndpointSpec {
  if (baseUrlOf(current).href === baseUrlOf(recorded).href) return { ...current, protocol: recorded.protocol };
  // A variable may by now hold another host's key.
  if (secretsOf(recorded).every((secret) => 'id' in secret)) return recorded;
  throw new UserError("this run has another endpoint; finish that run's command first, or use another --state");
}

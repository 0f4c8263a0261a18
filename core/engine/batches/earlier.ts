import { messageOf, QuotingError, summaryOf, UserError } from '../../errors';
import { baseUrlOf, hostOf } from '../../providers/endpoints/endpoint';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import { BATCHES_PREFIX, type BatchRecord, findBatchRecord } from '../../storage/records/batches';
import type { Plan } from '../../storage/records/prepared';
import type { Store } from '../../storage/store';
import { type BatchPorts, OpenBatches } from './open-batches';
import { cancelTimeOf, type Wait } from './timing';

/** A run that finds batches open. */
export interface NextRun {
  readonly plan: Plan;
  /** The runs whose answers it will use. */
  readonly reuses: string[];
  /** In epoch milliseconds. */
  readonly startedAt: number;
  readonly isStopped: boolean;
}

/**
 * Brings open batches to an end, with their answers in the ledger of the run that bought them. They are waited for
 * if `nextRun` would submit the same requests, and are cancelled otherwise. Returns nothing once none is open.
 */
export async function settleOpenBatches(store: Store, ports: BatchPorts, nextRun?: NextRun): Promise<Wait | undefined> {
  const record = await findBatchRecord(store);
  if (!record?.open.length) return undefined;
  const cancelAt = nextRun ? cancelTimeFor(nextRun, record) : 0;
  try {
    const endpoint = nextRun ? endpointFor(nextRun.plan.spec.endpoint, record) : record.endpoint;
    return await OpenBatches.use(store, record, endpoint, ports, async (batches) => {
      // Rows whose batch was never created are the nextRun's to submit, under its own budget.
      await batches.tend(Date.now() >= cancelAt ? 'cancel' : 'wait');
      if (record.open.length === 0) return undefined;
      return batches.nextPoll(nextRun?.startedAt ?? Date.now(), cancelAt);
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const about = (cause: string): string =>
      `Run ${record.run} left batches open at ${hostOf(record.endpoint)}, and they cannot be ended: ${cause}. ` +
      `To give them up, cancel them there and remove ${store.address(BATCHES_PREFIX)}`;
    throw new QuotingError(about(summaryOf(error)), about(messageOf(error)));
  }
}

function cancelTimeFor({ plan, reuses, startedAt, isStopped }: NextRun, record: BatchRecord): number {
  const { batchApi } = plan.spec;
  const isWanted = plan.fingerprint === record.fingerprint && reuses.includes(record.run);
  return batchApi && isWanted && !isStopped ? cancelTimeOf(batchApi, startedAt) : 0;
}

/** With today's credentials where the address is the same, as the recorded ones may have been replaced. */
function endpointFor(current: EndpointSpec, { endpoint: recorded }: BatchRecord): EndpointSpec {
  if (baseUrlOf(current).href === baseUrlOf(recorded).href) return { ...current, protocol: recorded.protocol };
  // A variable may by now hold another host's key.
  if (!JSON.stringify(recorded).includes('{"variable":')) return recorded;
  throw new UserError("this run has another endpoint; finish that run's command first, or use another --state");
}

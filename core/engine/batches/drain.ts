import type { BatchResult, BatchStatus } from '../../providers/batch-apis/service';
import type { Outcome } from '../../providers/client';
import { costOf } from '../../providers/prices/rates';
import { priceKey } from '../../providers/prices/worst-case';
import { FAILURE_KINDS, type Failure } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import type { Plan } from '../../storage/records/prepared';
import type { Call, OpenRow } from '../work/open-rows';
import type { WorkerState } from '../work/worker-state';
import { idOf } from './batch-rows';
import { batchCallMaker } from './gather';
import type { Outputs } from './outputs';

const MAX_UNSAVED_CHARACTERS = 32 * 2 ** 20;
const MISSING: Failure = {
  code: 'missing',
  summary: "The row is missing from its batch's results; send it again by resuming the run",
};

export interface EndedBatch {
  readonly rows: OpenRow[];
  readonly state: BatchStatus['state'];
  readonly results: Outputs;
  /** Whether a failure that might pass now fails its row. */
  readonly isLastTry: boolean;
  outcomeOf(request: ChatRequest, reply: NonNullable<BatchResult['reply']>): Outcome;
}

export interface Drained {
  readonly savedUsd: number;
  readonly isOverrun: boolean;
  /** The last failure of a row that stays open. */
  readonly failure?: Failure;
}

/** Enters an ended batch's results in the books as live calls' are. Rows that it did not settle stay open. */
export async function drain(plan: Plan, books: WorkerState, batch: EndedBatch): Promise<Drained> {
  const toCall = batchCallMaker(plan);
  const unseen = new Map(batch.rows.map((row) => [idOf(row), row]));
  let savedUsd = 0;
  let isOverrun = false;
  let passing: Failure | undefined;
  let unsaved = 0;

  const settle = (call: Call, outcome: Outcome): void => {
    const { failure, usage, answer } = outcome;
    const spent = books.settle(call, outcome);
    const livePrice = plan.prices[priceKey(call.request)];
    if (usage && livePrice) savedUsd += costOf(livePrice, usage) - spent.usd;
    isOverrun ||= books.budget.isOverrun(call.worst, spent);
    unsaved += answer?.text.length ?? 0;
    if (!failure) return;
    const { scope, tries } = FAILURE_KINDS[failure.code];
    if (scope === 'endpoint' || (tries > 1 && !batch.isLastTry)) passing = failure;
    else books.fail(call, failure);
  };

  for await (const { id = '', reply } of batch.results) {
    const row = unseen.get(id);
    unseen.delete(id);
    if (!row || !reply) continue;
    const call = toCall(row);
    settle(call, batch.outcomeOf(call.request, reply));
    if (unsaved < MAX_UNSAVED_CHARACTERS) continue;
    await books.flush();
    unsaved = 0;
  }
  const absence = batch.results.loss ?? (batch.state === 'completed' ? MISSING : undefined);
  if (absence) for (const row of unseen.values()) settle(toCall(row), { headers: {}, failure: absence });
  await books.account();
  return { savedUsd, isOverrun, failure: passing };
}

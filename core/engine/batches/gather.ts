import { type Budget, isWithin, NOTHING, plus, type Spend } from '../../providers/prices/spend';
import type { Place } from '../../storage/records/batches';
import type { Plan } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { type Call, callMaker, readOpenRows } from '../work/open-rows';
import { batchRowLine } from './batch-rows';

/** Half of what OpenAI and Azure take, as a batch is in memory several times over while it is uploaded. */
export const MAX_BYTES = 100e6;

export interface Bounds {
  readonly minRows: number;
  readonly maxRows: number;
  readonly money: Budget;
  bytesOf(call: Call): number;
}

export interface Gathered {
  readonly model: string;
  readonly lines: Buffer[];
  readonly worst: Spend;
  /** Where the batch after it begins. */
  readonly next: Place;
  readonly isShortOfMoney: boolean;
  /** Whether the next row would have taken it over `MAX_BYTES`. */
  readonly isTooLarge: boolean;
}

/** Makes calls at the Batch API's prices. */
export function batchCallMaker(plan: Plan): ReturnType<typeof callMaker> {
  return callMaker({ ...plan, prices: plan.batchPrices ?? {} });
}

/** The open rows from `from` on that fit one batch, which holds one model's. Undefined at the end of a pass. */
export async function gather(
  run: RunFiles,
  plan: Plan,
  round: Round,
  from: Place,
  { minRows, maxRows, money, bytesOf }: Bounds,
): Promise<Gathered | undefined> {
  const model = modelsOf(plan)[from.model];
  if (model === undefined) return undefined;
  const taken: { line: Buffer; place: Place; worst: Spend }[] = [];
  let worst = NOTHING;
  let bytes = 0;
  let next: Place | undefined;
  let isShortOfMoney = false;
  let left = 0;
  for await (const call of openCalls(run, plan, round, from, model)) {
    const place = { model: from.model, chunk: call.chunk, row: call.row };
    if (!next) {
      bytes += bytesOf(call);
      isShortOfMoney = !isWithin(plus(worst, call.worst), money);
      if (isShortOfMoney || taken.length >= maxRows || bytes > MAX_BYTES) next = place;
    }
    if (!next) {
      taken.push({ line: batchRowLine(call), place, worst });
      worst = plus(worst, call.worst);
    } else if (++left >= minRows) break;
  }
  // A remainder under the minimum takes rows from this batch, if that can spare them.
  const kept = taken.length + left - minRows;
  const [firstSpared] = left > 0 && kept >= minRows ? taken.splice(kept) : [];
  return {
    model,
    lines: taken.map(({ line }) => line),
    worst: firstSpared?.worst ?? worst,
    next: firstSpared?.place ?? next ?? startOfModel(from.model + 1),
    isShortOfMoney,
    isTooLarge: bytes > MAX_BYTES,
  };
}

export function startOfModel(model: number): Place {
  return { model, chunk: 0, row: 0 };
}

export function modelsOf({ prices }: Plan): string[] {
  return [...new Set(Object.keys(prices).map((key) => key.split('|').slice(0, -2).join('|')))];
}

async function* openCalls(run: RunFiles, plan: Plan, round: Round, from: Place, model: string): AsyncIterable<Call> {
  const toCall = batchCallMaker(plan);
  for (let chunk = from.chunk; chunk < plan.chunks.length; chunk++) {
    for (const row of await readOpenRows(run, plan, round, 0, chunk)) {
      const call = chunk === from.chunk && row.row < from.row ? undefined : toCall(row);
      if (call?.request.model === model) yield call;
    }
  }
}

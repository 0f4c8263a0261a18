import { batchedCheaperModel } from '../../contracts/savings';
import { type Budget, isWithin, NOTHING, plus, type Spend } from '../../providers/prices/spend';
import { batchRowLines, callIdOf } from '../../storage/batch-files';
import type { OpenRow } from '../../storage/lines';
import type { Place } from '../../storage/records/batches';
import { modelsOf, type PreparedRun } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { positionOf, quoterOf, readOpenRows, rowTaskMaker } from '../work/open-rows';
import type { WorkTask } from '../work/pack-task';
import { Packer } from '../work/packer';

/** Half of what OpenAI and Azure take, as a batch is in memory several times over while it is uploaded. */
export const MAX_BYTES = 100e6;

export interface Bounds {
  readonly minRows: number;
  readonly maxRows: number;
  readonly money: Budget;
  bytesOf(id: string, task: WorkTask): number;
}

export interface Selection {
  readonly model: string;
  /** The rows of each call. */
  readonly lines: Buffer[];
  readonly worst: Spend;
  /** Where the batch after it begins. */
  readonly next: Place;
  /** The worst case with the next row too, where the money does not cover that. */
  readonly needs?: Spend;
  /** Whether the next row would have taken it over `MAX_BYTES`. */
  readonly isTooLarge: boolean;
}

/** The open rows from `from` on that fit one batch, which holds one model's. Undefined at the end of a pass. */
export async function selectRows(
  run: RunFiles,
  prepared: PreparedRun,
  round: Round,
  from: Place,
  { minRows, maxRows, money, bytesOf }: Bounds,
): Promise<Selection | undefined> {
  const model = batchedModels(prepared)[from.model];
  if (model === undefined) return undefined;
  /** Each call with the batch's worst case and end, if it were the last. */
  const taken: { line: Buffer; worst: Spend; next: Place }[] = [];
  let bytes = 0;
  let needs: Spend | undefined;
  let left = 0;
  const quoter = quoterOf(prepared, 'batchPrices');
  for await (const { task, next } of openTasks(run, prepared, round, from, model)) {
    const rows = task.members.map(({ row }) => row);
    const id = callIdOf(rows[0] as OpenRow, prepared.savings && taken.length);
    const worst = plus(taken.at(-1)?.worst ?? NOTHING, quoter.quote(task.call).worst);
    if (left === 0) {
      bytes += bytesOf(id, task);
      if (!isWithin(worst, money)) needs = worst;
    }
    if (left === 0 && !needs && taken.length < maxRows && bytes <= MAX_BYTES)
      taken.push({ line: batchRowLines(rows, id), worst, next });
    else if (++left >= minRows) break;
  }
  // A remainder under the minimum takes rows from this batch, if that can spare them.
  const kept = taken.length + left - minRows;
  if (left > 0 && kept >= minRows) taken.splice(kept);
  const { worst = NOTHING, next = from } = taken.at(-1) ?? {};
  return {
    model,
    lines: taken.map(({ line }) => line),
    worst,
    next: left > 0 ? next : startOfModel(from.model + 1),
    needs,
    isTooLarge: bytes > MAX_BYTES,
  };
}

/** A pass goes through the rows once for each of these. */
export function batchedModels(prepared: PreparedRun): string[] {
  const cheaper = batchedCheaperModel(prepared.spec);
  return [...(cheaper ? [cheaper] : []), ...modelsOf(prepared)];
}

export function startOfModel(model: number): Place {
  return { model, chunk: 0, row: 0 };
}

/** Each call, with the place after the last row that was read for it. Rows before that which wait for a pack need another pass. */
async function* openTasks(
  run: RunFiles,
  prepared: PreparedRun,
  round: Round,
  from: Place,
  model: string,
): AsyncIterable<{ task: WorkTask; next: Place }> {
  const taskFor = rowTaskMaker(prepared);
  const isCheaper = from.model === 0 && batchedCheaperModel(prepared.spec) ? true : undefined;
  const packer = new Packer();
  let next = from;
  function* ready(): Iterable<{ task: WorkTask; next: Place }> {
    for (let task = packer.take(); task; task = packer.take()) yield { task, next };
  }
  for (let chunk = from.chunk; chunk < prepared.chunks.length; chunk++) {
    for (const row of await readOpenRows(run, prepared, round, 0, chunk)) {
      const position = positionOf(prepared, row);
      if (chunk === from.chunk && position < from.row) continue;
      const task = taskFor(row);
      const { call } = task;
      if (call.request.model !== model || call.fallback !== undefined || call.isCheaper !== isCheaper) continue;
      next = { model: from.model, chunk, row: position + 1 };
      packer.add(task);
      yield* ready();
    }
  }
  packer.flush();
  yield* ready();
}

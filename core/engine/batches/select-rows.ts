import { type Budget, isWithin, NOTHING, plus, type Spend } from '../../providers/prices/spend';
import { batchRowLine } from '../../storage/batch-files';
import type { Place } from '../../storage/records/batches';
import { modelsOf, type PreparedRun } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { quoterOf, type RowTask, readOpenRows, rowTaskMaker } from '../work/open-rows';

/** Half of what OpenAI and Azure take, as a batch is in memory several times over while it is uploaded. */
export const MAX_BYTES = 100e6;

export interface Bounds {
  readonly minRows: number;
  readonly maxRows: number;
  readonly money: Budget;
  bytesOf(task: RowTask): number;
}

export interface Selection {
  readonly model: string;
  readonly lines: Buffer[];
  readonly worst: Spend;
  /** Where the batch after it begins. */
  readonly next: Place;
  readonly isShortOfMoney: boolean;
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
  const model = modelsOf(prepared)[from.model];
  if (model === undefined) return undefined;
  const taken: { line: Buffer; place: Place; worst: Spend }[] = [];
  let worst = NOTHING;
  let bytes = 0;
  let next: Place | undefined;
  let isShortOfMoney = false;
  let left = 0;
  const quoter = quoterOf(prepared, 'batchPrices');
  for await (const task of openTasks(run, prepared, round, from, model)) {
    const place = { model: from.model, chunk: task.row.chunk, row: task.row.row };
    const withRow = plus(worst, quoter.quote(task.call).worst);
    if (!next) {
      bytes += bytesOf(task);
      isShortOfMoney = !isWithin(withRow, money);
      if (isShortOfMoney || taken.length >= maxRows || bytes > MAX_BYTES) next = place;
    }
    if (!next) {
      taken.push({ line: batchRowLine(task.row), place, worst });
      worst = withRow;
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

async function* openTasks(
  run: RunFiles,
  prepared: PreparedRun,
  round: Round,
  from: Place,
  model: string,
): AsyncIterable<RowTask> {
  const taskFor = rowTaskMaker(prepared);
  for (let chunk = from.chunk; chunk < prepared.chunks.length; chunk++) {
    for (const row of await readOpenRows(run, prepared, round, 0, chunk)) {
      const task = chunk === from.chunk && row.row < from.row ? undefined : taskFor(row);
      if (task?.call.request.model === model && task.call.fallback === undefined) yield task;
    }
  }
}

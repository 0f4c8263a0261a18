import { type RunSpec, toleratedRows } from '../../contracts/run';
import { readDataset } from '../../datasets/read';
import { messageOf } from '../../errors';
import { checkBudget, priceOf } from '../../providers/prices/lookup';
import { priceKey } from '../../providers/prices/worst-case';
import type { ChatRequest } from '../../request/schema';
import { ledgerKeys } from '../../storage/ledger-key';
import { KeyIndex } from '../prepare/key-index';
import { type RequestMaker, type RowRequest, requestMaker } from '../prepare/requests';
import { type Dataset, plannedRows } from '../prepare/rows';
import { NO_REQUEST } from '../prepare/split';
import { CostAccumulator } from './cost-accumulator';
import type { Estimate } from './estimate';
import { heldRows, type Ledger } from './reusable';
import { type PlainMessage, plainMessage } from './tokens';

interface Unusable {
  readonly rows: number[];
  firstError?: string;
}

/** What a run would send and pay. It calls no model, and writes nothing. */
export async function estimateRun(spec: RunSpec, dataset: Dataset | undefined, ledger?: Ledger): Promise<Estimate> {
  const maker = requestMaker(spec);
  const sharedBytes = Buffer.byteLength(JSON.stringify(maker.shared));
  const bytesOf = ({ own }: RowRequest): number => sharedBytes + Buffer.byteLength(JSON.stringify(own));
  const keyOf = ledger?.runs.length ? ledgerKeys(spec.endpoint, spec.revision) : undefined;
  const index = new KeyIndex();
  const all = new CostAccumulator(spec);
  const unusable: Unusable = { rows: [] };
  const budgetRefusal = budgetCheck(spec);
  let unbudgetable: string | undefined;
  let prompt: PlainMessage[] | undefined;

  for await (const rows of plannedRows(spec, maker, dataset)) {
    for (const { made, facts } of rows) {
      if (keyOf) index.addHash(made ? keyOf(made.request) : NO_REQUEST);
      if (made) {
        prompt ??= made.request.messages.map(plainMessage);
        all.add(made.request, bytesOf(made));
        unbudgetable ??= budgetRefusal(made.request);
      } else {
        unusable.rows.push(all.requests + unusable.rows.length);
        unusable.firstError ??= facts.error;
      }
    }
  }

  const held = ledger && keyOf && (await heldRows(index, ledger));
  const open = held?.count ? new CostAccumulator(spec) : all;
  // The rows left to buy may be few and unlike the rest, so they get a sample of their own.
  if (held?.count && dataset) {
    for (const row of unusable.rows) held.rows[row] = 1;
    await forOpenRows(maker, dataset, held.rows, (made) => open.add(made.request, bytesOf(made)));
  }

  const fresh = await all.priced(held?.usualOutput);
  const priced = open === all ? fresh : await open.priced(held?.usualOutput);
  const leftOut = unusable.rows.length;
  return {
    ...priced,
    requests: all.requests,
    held: held?.count ?? 0,
    toBuy: open.requests,
    freshCost: fresh.cost,
    prompt,
    unknown: fresh.unknown,
    assumed: [
      ...priced.assumed,
      ...(spec.firstRows ? [`Only the first ${spec.firstRows} rows are counted`] : []),
      ...(leftOut > 0 ? [`Unusable rows are left out: ${leftOut}`] : []),
    ],
    error: refusalOf(spec, all.requests + leftOut, unusable) ?? unbudgetable,
  };
}

/** Reads from the first open row to the last, and renders no others. `settled` has a byte per row. */
async function forOpenRows(
  maker: RequestMaker,
  dataset: Dataset,
  settled: Uint8Array,
  use: (made: RowRequest) => void,
): Promise<void> {
  const last = settled.lastIndexOf(0);
  let number = settled.indexOf(0);
  if (number < 0) return;
  for await (const rows of readDataset(dataset.files, { ...dataset, columns: maker.columns, skipRows: number })) {
    for (const row of rows) if (settled[number++] === 0 && 'values' in row) use(maker.requestOf(row.values));
    if (number > last) return;
  }
}

function refusalOf({ tolerance, allowEmpty }: RunSpec, rows: number, unusable: Unusable): string | undefined {
  const count = unusable.rows.length;
  if (rows === 0 && !allowEmpty) return 'A run would not start, as the dataset has no rows; check its export';
  if (count <= toleratedRows(tolerance, rows)) return undefined;
  return `A run would not start, as ${count} of ${rows} rows cannot be used. Correct them, or set a tolerance. The first is ${unusable.firstError}`;
}

/** Says why a run would refuse a request under its budget. */
function budgetCheck(spec: RunSpec): (request: ChatRequest) => string | undefined {
  const isPriced = new Map<string, boolean>();
  const hasPrice = (request: ChatRequest): boolean => {
    const key = priceKey(request);
    if (!isPriced.has(key)) isPriced.set(key, priceOf(spec, request) !== undefined);
    return isPriced.get(key) as boolean;
  };
  return (request) => {
    try {
      checkBudget(spec.budget, request, spec.maxInputTokens, () => hasPrice(request));
      return undefined;
    } catch (error) {
      return `A run would not start. ${messageOf(error)}`;
    }
  };
}

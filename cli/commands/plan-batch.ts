import { join } from 'node:path';
import type { RunSpec } from '../../core/contracts/run';
import { forecast } from '../../core/engine/estimate/forecast';
import { estimateRun } from '../../core/engine/estimate/run';
import type { Dataset } from '../../core/engine/prepare/rows';
import { localLedger } from '../plan/ledgers';
import { printPlan } from '../plan/print';
import { batchPart } from '../state';
import type { BatchFlags } from './batch';

/** `batch --plan`: one entry, under the dataset's path. */
export async function planBatch(path: string, spec: RunSpec, dataset: Dataset, flags: BatchFlags): Promise<boolean> {
  const ledger = flags.fresh ? undefined : await localLedger(join(flags.state, batchPart(spec.endpoint)), false);
  return printPlan(new Map([[path, forecast(await estimateRun(spec, dataset, ledger), spec)]]), flags);
}

import { join } from 'node:path';
import type { Dataset } from '../../core/datasets/dataset';
import { forecast } from '../../core/engine/estimate/forecast';
import { estimateRun } from '../../core/engine/estimate/run';
import type { RunSettings } from '../../core/engine/run/run';
import { FolderStore } from '../../core/storage/folder-store';
import { batchRoot } from '../../core/storage/layout';
import type { PrintFlags } from '../plan/options';
import { printPlan } from '../plan/print';

/** `batch --plan`: one entry, under the dataset's path. */
export async function planBatch(
  path: string,
  settings: RunSettings,
  dataset: Dataset,
  flags: PrintFlags & { state: string },
): Promise<boolean> {
  const store = new FolderStore(join(flags.state, batchRoot(settings.spec.endpoint)));
  const estimate = await estimateRun(settings, dataset, { store, isOwn: false });
  return printPlan(new Map([[path, forecast(estimate, settings.spec)]]), flags);
}

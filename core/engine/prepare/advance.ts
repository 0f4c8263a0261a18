import type { Plan } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';
import { reuse } from './reuse';
import type { Dataset } from './rows';
import { type CutOptions, cut, loadIndex } from './split';

export interface PlanOptions extends CutOptions {
  /** Called only while rows remain to be read. */
  openDataset(): Promise<Dataset | undefined>;
  /**
   * Called once the rows are cut: which runs' answers may be reused, newest first, and from what time (epoch seconds).
   * Undefined pauses the plan, while some of those answers are still at a provider.
   */
  reusable(): Promise<{ runs: string[]; boughtSince: number } | undefined>;
}

/** Takes a plan on until it is ready or `shouldPause` says so, and stores it. */
export async function advancePlan(run: RunFiles, plan: Plan, options: PlanOptions): Promise<void> {
  if (plan.stage === 'ready') return;
  const index = await loadIndex(run, plan);
  if (plan.stage === 'cutting') await cut(run, plan, index, await options.openDataset(), options);
  if (plan.stage === 'reusing') {
    const reusable = plan.reuse ?? (await options.reusable());
    plan.reuse = reusable && { chunk: 0, parts: 0, ...reusable };
    if (plan.reuse) await reuse(run, plan, index, options.shouldPause);
  }
  await run.write('plan.json', plan);
}

import type { Forecast } from '../../core/engine/estimate/forecast';
import { refuseStrayJobFlags } from '../app/jobs';
import { loadApp } from '../app/load';
import { withOverrides } from '../app/overrides';
import { alongChain, select } from '../app/select';
import { SlotValues } from '../app/values';
import type { AnswerFlags } from '../batch-options';
import type { AppFlags, EndpointFlags } from '../options';
import { ledgersFor } from '../plan/choose-ledgers';
import type { DeployedFlags } from '../plan/deployed-ledgers';
import type { PrintFlags } from '../plan/options';
import { Planner, type PlannerFlags } from '../plan/planner';
import { printPlan } from '../plan/print';
import { withVariableFiles } from '../variables';

export interface PlanFlags
  extends AppFlags,
    AnswerFlags,
    EndpointFlags,
    DeployedFlags,
    PrintFlags,
    Omit<PlannerFlags, 'readsAws'> {
  readonly state: string;
}

export async function plan(path: string | undefined, given: PlanFlags): Promise<boolean> {
  const flags = withVariableFiles(given);
  const all = await loadApp(flags);
  // With --deployed, --region says where the stack is.
  const target = flags.deployed ? { ...flags, region: undefined } : flags;
  const selected = select(all, path, flags.deployed ? undefined : alongChain(flags.var));
  const entries = selected.map((entry) => withOverrides(entry, target));
  // A deployed job reads the latest results that are there.
  const followed = flags.deployed ? [] : entries;
  refuseStrayJobFlags(entries, flags, followed);
  const values = new SlotValues(flags.set);
  values.refuseUnknown(all);

  const readsAws = flags.deployed ?? path !== undefined;
  const planner = new Planner(values, await ledgersFor(flags), { ...flags, readsAws }, followed);
  const forecasts = new Map<string, Forecast>();
  for (const entry of entries) forecasts.set(entry.path, await planner.forecast(entry));
  return printPlan(forecasts, flags);
}

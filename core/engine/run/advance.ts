import { RunFiles } from '../../storage/run-files';
import { collectResults } from './collect';
import { finish } from './finish';
import { prepare } from './prepare';
import type { Run, RunPorts } from './run';
import { work } from './work';

/**
 * Takes one step of a run and returns the run with its next. All that a step learns is stored, so the next may be
 * taken by another process, and a step that was killed may be taken again.
 *
 * prepare → work, on each lane → prepare → … → collect → finish
 */
export async function advance(run: Run, ports: RunPorts): Promise<Run> {
  if (run.step === 'done') return run;
  const step = { prepare, work, collect: collectResults, finish }[run.step];
  return { ...run, waitMs: 0, ...(await step(run, new RunFiles(ports.store, run.id), ports)) };
}

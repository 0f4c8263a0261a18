import { tighter } from '../../providers/prices/spend';
import { Account } from '../../storage/account';
import { findBatchRecord } from '../../storage/batch-files';
import { newPreparedRun, type PreparedRun } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';
import { advanceBatches } from '../batches/advance';
import { settleOpenBatches } from '../batches/settle';
import type { Wait } from '../batches/timing';
import { copyAnswers } from '../prepare/reuse';
import { loadIndex, splitIntoChunks } from '../prepare/split';
import { type Allowance, endingOfAttempt, roundToWork } from '../work/rounds';
import { accountOf, joinEarlierWork } from './resume';
import { asLane, attachmentReaderOf, batchPortsOf, mustPause, type NextStep, type Run, type RunPorts } from './run';

/** Gets the rows ready, in as many steps as that takes. Then, and after each round, it decides whether to work or collect. */
export async function prepare(run: Run, files: RunFiles, ports: RunPorts): Promise<NextStep> {
  if (await ports.isStopped()) return { step: 'collect' };
  const prepared = (await files.findPrepared()) ?? (await newFor(run, ports));
  const wait =
    prepared.stage === 'ready'
      ? await settleEarlierBatches(run, prepared, [run.id], ports)
      : await prepareRows(run, files, prepared, ports);
  if (wait || prepared.stage !== 'ready') return { step: 'prepare', ...wait };

  const next = await nextWork(run, files, prepared, ports);
  if (next) return next;
  const goesOn =
    prepared.savings &&
    (await endingOfAttempt(files, run.attempt))?.kind === 'done' &&
    (await (await loadSavings()).nextPhase(files, prepared, run.attempt));
  return { step: goesOn ? 'prepare' : 'collect' };
}

/** Only some runs need the statistics. */
function loadSavings(): Promise<typeof import('../savings/phases')> {
  return import('../savings/phases');
}

/** Moves the batches on, or opens a round of live calls. Returns nothing once the present phase has ended. */
async function nextWork(
  run: Run,
  files: RunFiles,
  prepared: PreparedRun,
  ports: RunPorts,
): Promise<NextStep | undefined> {
  const { attempt, startedAt, spec, monthlyBudget } = run;
  const allowances: Allowance[] = [{ budget: spec.budget, account: accountOf(files, prepared) }];
  if (monthlyBudget) allowances.push({ budget: monthlyBudget, account: Account.ofMonth(files.store) });
  if (ports.groupAccount) allowances.push(ports.groupAccount);
  const { batchApi } = prepared.spec;
  const isSample = prepared.savings?.sample !== undefined;
  if (batchApi && !prepared.savings?.isCheaperOnly) {
    const readAttachment = attachmentReaderOf(ports, prepared.spec);
    const options = { ...batchPortsOf(ports), readAttachment, attempt, startedAt, allowances };
    const next = await asLane(ports, 0, () => advanceBatches(files, prepared, batchApi, options));
    if ('waitMs' in next) return { step: 'prepare', ...next };
    // A sample's trials of a cheaper model may be left for live calls.
    if (next.kind !== 'paused' && !(next.kind === 'done' && isSample)) return undefined;
  }
  // Each lane would end each trial on a pack that is not full.
  const asOneLane = { ...prepared, spec: { ...prepared.spec, lanes: 1 } };
  const round = await roundToWork(files, isSample ? asOneLane : prepared, attempt, allowances);
  return round && { step: 'work', lanes: round.lanes };
}

async function newFor({ spec }: Run, ports: RunPorts): Promise<PreparedRun> {
  return newPreparedRun({ ...spec, variables: (await ports.readVariables?.()) ?? spec.variables });
}

/** Returns a wait while answers that it could reuse are still at a provider. */
async function prepareRows(
  run: Run,
  files: RunFiles,
  prepared: PreparedRun,
  ports: RunPorts,
): Promise<Wait | undefined> {
  const shouldPause = (): boolean => {
    ports.onEvent?.({ kind: 'preparing', prepared });
    return mustPause(ports) || ports.stop?.aborted === true;
  };
  const index = await loadIndex(files, prepared);
  if (prepared.stage === 'splitting') {
    const budget = tighter(tighter(run.spec.budget, run.monthlyBudget ?? {}), ports.groupAccount?.budget ?? {});
    await splitIntoChunks(files, prepared, index, await ports.openDataset(prepared.spec), { budget, shouldPause });
  }
  let wait: Wait | undefined;
  if (prepared.stage === 'reusing') {
    prepared.reuse ??= await joinEarlierWork(files.store, run, prepared);
    wait = await settleEarlierBatches(run, prepared, prepared.reuse.runs, ports);
    const found = !wait && (await copyAnswers(files, prepared, index, shouldPause));
    if (found && prepared.spec.savings) await (await loadSavings()).beginSavings(files, prepared, index, found);
  }
  // A run expires with the oldest answer that it holds.
  if (run.reuseWindow && prepared.oldestAnswer) await files.recordAge(prepared.oldestAnswer * 1000);
  await files.writePrepared(prepared);
  if (prepared.stage === 'ready') ports.onEvent?.({ kind: 'prepared', run: run.id, prepared });
  return wait;
}

/** Ends the batches that another run or attempt left open. */
async function settleEarlierBatches(
  run: Run,
  prepared: PreparedRun,
  reuses: string[],
  ports: RunPorts,
): Promise<Wait | undefined> {
  const record = await findBatchRecord(ports.store);
  if (!record?.open.length || (record.run === run.id && record.round.attempt === run.attempt)) return undefined;
  const nextRun = { prepared, reuses, startedAt: run.startedAt };
  return asLane(ports, 0, () =>
    settleOpenBatches(ports.store, record, run.spec.endpoint, batchPortsOf(ports), nextRun),
  );
}

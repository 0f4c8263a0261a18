import { type Budget, budgetLeft, isWithin, mapBudget, tighter } from '../../providers/prices/spend';
import type { Account } from '../../storage/account';
import { batchRecordOf } from '../../storage/batch-files';
import type { GroupAccount } from '../../storage/group-account';
import { type PreparedRun, reusedRows, settledAhead } from '../../storage/records/prepared';
import type { Ending, LaneRecord, Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { writeRecord } from '../../storage/store';

/** The part of a budget that a kill may count as spent, though it was not. */
const MAX_AT_RISK = 0.1;

/** A budget, and the account of what has been spent against it. */
export type Allowance = { readonly budget: Budget; readonly account: Account } | GroupAccount;

interface RoundOptions extends Pick<Round, 'attempt' | 'lanes'> {
  /** Whether the round before ran out of its part of a group's budget. */
  readonly wasShort?: boolean;
}

/** Opens the next round, with what all of the allowances have left. */
export async function openRound(
  files: RunFiles,
  prepared: PreparedRun,
  { attempt, lanes: wanted, wasShort }: RoundOptions,
  allowances: Allowance[],
): Promise<Round> {
  const earlier = await files.findRound();
  const number = (earlier?.number ?? 0) + 1;
  const openedAt = Date.now();
  const own = allowances.filter((each) => 'account' in each);
  const surcharge = await own[0]?.account.surcharge();
  const whole = allowances.reduce((lowest: Budget, { budget }) => tighter(lowest, budget), {});
  let left: Budget = {};
  for (const { budget, account } of own) {
    left = tighter(left, budgetLeft(budget, await account.settle({ run: files.id, round: number })));
  }
  // The group can do nothing for a call that the job's own budgets do not cover.
  const ending = wasShort ? await endingOfLastRound(files, attempt) : undefined;
  const isOwnLimit = ending?.kind === 'over_budget' && ending.needs !== undefined && !isWithin(ending.needs, left);
  const tooSmall = wasShort && !isOwnLimit && earlier && !(await hasSpent(files, earlier)) ? earlier.share : undefined;
  const reservation = await allowances
    .find((each) => 'reserve' in each)
    ?.reserve({ run: files.id, attempt, round: number }, left, openedAt, tooSmall);
  left = tighter(left, reservation?.amount ?? {});
  const hasAnswers = reusedRows(prepared) > 0 || (await files.readLanes()).some((lane) => lane.tally.answered > 0);
  const lanes = Math.max(1, Math.min(wanted, prepared.rows));
  const share = mapBudget(left, (limit) => limit / lanes);
  const maxAtRisk = mapBudget(whole, (limit) => (limit * MAX_AT_RISK) / lanes);
  const round: Round = {
    version: 1,
    number,
    openedAt,
    attempt,
    phase: prepared.savings?.phase,
    lanes,
    share,
    isPartial: isOwnLimit ? undefined : reservation?.isPartial,
    maxAtRisk,
    surcharge,
    hasAnswers,
  };
  await writeRecord(files.store, files.keys.record('round'), round);
  return round;
}

/** The round of live calls to work on now, or nothing once the attempt has had its last. */
export async function roundToWork(
  files: RunFiles,
  prepared: PreparedRun,
  attempt: number,
  allowances: Allowance[],
): Promise<Round | undefined> {
  if (settledAhead(prepared) === prepared.rows) return undefined;
  const open = (lanes: number, wasShort?: boolean): Promise<Round> =>
    openRound(files, prepared, { attempt, lanes, wasShort }, allowances);
  const round = await files.findRound();
  const batchRound = prepared.spec.batchApi && (await batchRecordOf(files))?.round;
  if (round?.attempt !== attempt || round.phase !== prepared.savings?.phase || round.number === batchRound?.number)
    return open(prepared.spec.lanes);
  const ending = endingOf(round, await files.readLanes(round.number));
  if (!ending) return round;
  if (ending.kind === 'paused') return open(round.lanes);
  if (ending.kind !== 'over_budget') return undefined;
  if (round.isPartial && (await hasSpent(files, round))) return open(prepared.spec.lanes);
  // What the lanes left of their shares goes to a single lane, which can spend it to the last row.
  if (round.lanes > 1) return open(1);
  return round.isPartial ? open(1, true) : undefined;
}

async function hasSpent(files: RunFiles, { number }: Round): Promise<boolean> {
  return (await files.readLanes(number)).some(({ spent }) => spent.tokens > 0);
}

/** How the attempt ended. Running out is no ending while another round may find the money. */
export async function endingOfAttempt(files: RunFiles, attempt: number): Promise<Ending | undefined> {
  const [round, ending] = await Promise.all([files.findRound(), endingOfLastRound(files, attempt)]);
  return ending?.kind === 'over_budget' && round && (round.isPartial || round.lanes > 1) ? undefined : ending;
}

/** How the attempt's last round ended, if it had one and that has ended. */
async function endingOfLastRound(files: RunFiles, attempt: number): Promise<Ending | undefined> {
  const [round, batches] = await Promise.all([files.findRound(), batchRecordOf(files)]);
  if (round?.attempt !== attempt) return undefined;
  return round.number === batches?.round.number ? batches.ending : endingOf(round, await files.readLanes(round.number));
}

/** The most serious of its lanes' endings. Only a failure is known before every lane has ended. */
function endingOf(round: Round, lanes: LaneRecord[]): Ending | undefined {
  const endings = lanes.flatMap(({ ending }) => ending ?? []);
  const [worst] = (['failure', 'stopped', 'paused', 'over_budget', 'done'] as const).flatMap((kind) =>
    endings.filter((ending) => ending.kind === kind),
  );
  return worst?.kind === 'failure' || endings.length === round.lanes ? worst : undefined;
}

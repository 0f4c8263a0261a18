import type { PacerMemory } from '../../providers/pacing/pacer';
import { type Budget, mapBudget, type Spend, tighter } from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';
import type { Account } from '../account';
import type { RunFiles } from '../run-files';
import { type Plan, reusedRows } from './prepared';
import type { Tally } from './tally';

/** One division of what is left of the budget among lanes. Lane `i` takes every row whose place is `i` modulo `lanes`. */
export interface Round {
  readonly version: 1;
  readonly number: number;
  /** In epoch milliseconds. Its spend counts for that month. */
  readonly openedAt: number;
  /** Counts resumes. A row that failed is tried again only in a later attempt. */
  readonly attempt: number;
  readonly lanes: number;
  readonly share: Budget;
  /** Whether the run has an answer already, which shows that its requests can work. */
  readonly hasAnswers: boolean;
}

/** Why a lane returned. After `paused` it is called again, once `waitSeconds` have passed. */
export type Ending =
  | { readonly kind: 'done' | 'over_budget' | 'stopped' }
  | { readonly kind: 'paused'; readonly waitSeconds: number }
  | { readonly kind: 'failure'; readonly failure: Failure };

/** A lane's checkpoint. */
export interface LaneRecord {
  readonly version: 1;
  readonly attempt: number;
  readonly spent: Spend;
  /** The most that it can have spent. Set while calls may be in flight, and so also after a kill. */
  readonly ceiling?: Spend;
  /** The first chunk that has rows left for it. */
  readonly chunk: number;
  /** Failed tries so far, by `chunk:row`, of the rows that wait for another. */
  readonly tries: Record<string, number>;
  readonly pacer?: PacerMemory;
  readonly tally: Tally;
  readonly ending?: Ending;
}

export interface Allowance {
  readonly budget: Budget;
  readonly account: Account;
}

/** How a round ended as a whole. Undefined while a lane has yet to end. */
export function endingOf(round: Round, lanes: LaneRecord[]): Ending | undefined {
  const endings = lanes.flatMap(({ ending }) => ending ?? []);
  const gravest = (['failure', 'stopped', 'paused', 'over_budget', 'done'] as const).flatMap((kind) =>
    endings.filter((ending) => ending.kind === kind),
  )[0];
  return gravest?.kind === 'failure' || endings.length === round.lanes ? gravest : undefined;
}

/** Opens the next round, with what all of the allowances have left. */
export async function openRound(
  run: RunFiles,
  plan: Plan,
  { attempt, lanes }: Pick<Round, 'attempt' | 'lanes'>,
  allowances: Allowance[],
): Promise<Round> {
  const number = ((await run.findRound())?.number ?? 0) + 1;
  let left: Budget = {};
  for (const { budget, account } of allowances) {
    const spent = await account.turnTo({ run, round: { number } });
    left = tighter(
      left,
      mapBudget(budget, (limit, unit) => Math.max(0, limit - spent[unit])),
    );
  }
  const hasAnswers = reusedRows(plan) > 0 || (await run.readLanes()).some((lane) => lane.tally.answered > 0);
  const used = Math.max(1, Math.min(lanes, plan.rows));
  const round: Round = {
    version: 1,
    number,
    openedAt: Date.now(),
    attempt,
    lanes: used,
    share: mapBudget(left, (limit) => limit / used),
    hasAnswers,
  };
  await run.write('round.json', round);
  return round;
}

import pMap from 'p-map';
import { messageOf } from '../../core/errors';
import { type Budget, NOTHING, plus, type Spend } from '../../core/providers/prices/spend';
import { Account } from '../../core/storage/account';
import { GroupAccount } from '../../core/storage/group-account';
import { GroupMonth } from '../../core/storage/group-month';
import type { RemoteGroup, RemoteJob } from './find';
import { type RunState, stateOf } from './run-state';

const JOBS_AT_ONCE = 8;

interface MonthUse {
  /** Includes what runs under way may have spent since their last checkpoint. */
  readonly spentThisMonth?: Spend;
  readonly monthlyBudget?: Budget;
}

export interface JobOverview extends MonthUse {
  readonly job: string;
  readonly group?: string;
  readonly lastRun?: RunState;
  /** Why the job cannot be read. */
  readonly error?: string;
}

export interface Overview {
  readonly jobs: JobOverview[];
  readonly groups: (MonthUse & { readonly group: string })[];
}

export async function overviewOf(jobs: RemoteJob[]): Promise<Overview> {
  const groups = [...new Set(jobs.flatMap(({ group }) => group ?? []))];
  return {
    jobs: await pMap(jobs, ofJob, { concurrency: JOBS_AT_ONCE }),
    groups: await pMap(groups, (group) => ofGroup(group, jobs)),
  };
}

async function ofJob(job: RemoteJob): Promise<JobOverview> {
  const { id, group, files } = job;
  try {
    const [[newest], deployed, spentThisMonth] = await Promise.all([
      files.runs(),
      files.findDeployed(),
      Account.ofMonth(files.store).spent(),
    ]);
    const lastRun = newest && (await stateOf(job, newest));
    return { job: id, group: group?.id, lastRun, spentThisMonth, monthlyBudget: deployed?.spec.monthlyBudget };
  } catch (error) {
    return { job: id, group: group?.id, error: messageOf(error) };
  }
}

/** A reservation whose job cannot be read counts whole. */
async function ofGroup(group: RemoteGroup, jobs: RemoteJob[]): Promise<Overview['groups'][number]> {
  const { id, monthlyBudget, store } = group;
  const { settled, reservations } = await new GroupMonth(store).read();
  const spent = await pMap(
    reservations,
    async (reservation) => {
      const job = jobs.find((each) => each.group === group && each.member === reservation.job);
      const account = job && new GroupAccount(monthlyBudget, store, reservation.job, job.files.store);
      return (await account?.spentUnder(reservation).catch(() => undefined)) ?? { ...NOTHING, ...reservation.amount };
    },
    { concurrency: JOBS_AT_ONCE },
  );
  return { group: id, monthlyBudget, spentThisMonth: spent.reduce((total, each) => plus(total, each), settled) };
}

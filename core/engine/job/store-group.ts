import pMap from 'p-map';
import type { GroupSpec, Member } from '../../contracts/group';
import { isWithin, minus, NOTHING, plus } from '../../providers/prices/spend';
import { Account } from '../../storage/account';
import { writeGroup } from '../../storage/group-files';
import { countedIn, GroupMonth } from '../../storage/group-month';
import type { Store } from '../../storage/store';

const JOBS_AT_ONCE = 8;

/** Stores a deployed group. Its month counts at least what its jobs have spent, so a new group does not start at zero. */
export async function storeGroup(group: GroupSpec, store: Store, storeOf: (job: Member) => Store): Promise<void> {
  await new GroupMonth(store).update(async (record) => {
    const spent = await pMap(group.jobs, (job) => Account.ofMonth(storeOf(job)).spent(), { concurrency: JOBS_AT_ONCE });
    const total = spent.reduce((sum, each) => plus(sum, each), NOTHING);
    const counted = countedIn(record);
    return isWithin(total, counted) ? undefined : { ...record, settled: plus(record.settled, minus(total, counted)) };
  });
  await writeGroup(store, group);
}

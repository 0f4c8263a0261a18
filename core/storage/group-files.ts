import type { GroupSpec } from '../contracts/group';
import { UserError } from '../errors';
import { GROUP_KEYS } from './layout';
import { readRecord, type Store, writeRecord } from './store';

type GroupRecord = GroupSpec & { readonly version: 1 };

/** The group as the last deploy left it. */
export async function readGroup(store: Store): Promise<GroupSpec> {
  const group = await readRecord<GroupRecord>(store, GROUP_KEYS.deployed, 1);
  if (group) return group;
  throw new UserError(
    `${store.address(GROUP_KEYS.deployed)} is gone; change the group's monthlyBudget or its jobs, and deploy again`,
  );
}

export function writeGroup(store: Store, group: GroupSpec): Promise<void> {
  return writeRecord<GroupRecord>(store, GROUP_KEYS.deployed, { version: 1, ...group });
}

import type { DeployedFlags } from './deployed-ledgers';
import { type Ledgers, localLedgers } from './ledgers';

export async function ledgersFor(flags: DeployedFlags & { state: string; deployed?: boolean }): Promise<Ledgers> {
  if (!flags.deployed) return localLedgers(flags.state);
  const { DeployedLedgers } = await import('./deployed-ledgers');
  return new DeployedLedgers(flags);
}

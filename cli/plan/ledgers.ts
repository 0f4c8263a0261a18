import { join } from 'node:path';
import type { CompletionEntry, JobEntry } from '../../core/contracts/assembly';
import type { JobSpec } from '../../core/contracts/job';
import type { Ledger } from '../../core/engine/estimate/reusable';
import type { Spend } from '../../core/providers/prices/spend';
import { FolderStore } from '../../core/storage/folder-store';
import { jobRoot } from '../../core/storage/layout';
import { RunFiles } from '../../core/storage/run-files';
import type { Store } from '../../core/storage/store';
import type { Gaps } from './gaps';

/** Where a construct's answers are. Without a store or a ledger, it has none that can be seen. */
export interface CompletionLedger {
  readonly store?: Store;
  readonly region?: string;
}

export interface JobLedger {
  readonly ledger?: Ledger;
  readonly region?: string;
  readonly deployed?: JobSpec;
  readonly spentThisMonth?: Spend;
}

/** The answers that a plan counts as bought. Nothing is written, so no folder is made and no lock is taken. */
export interface Ledgers {
  ofCompletion(entry: CompletionEntry, gaps: Gaps): Promise<CompletionLedger>;
  ofJob(entry: JobEntry, gaps: Gaps): Promise<JobLedger>;
}

export function localLedgers({ state, fresh }: { state: string; fresh?: boolean }): Ledgers {
  return {
    ofCompletion: async () => ({ store: new FolderStore(state) }),
    async ofJob({ spec }) {
      if (fresh ?? (!spec.dataset && !spec.run.gate)) return {};
      return { ledger: await localLedger(join(state, jobRoot(spec.name)), true) };
    },
  };
}

export async function localLedger(folder: string, isOwn: boolean): Promise<Ledger> {
  const store = new FolderStore(folder);
  return { store, runs: (await RunFiles.all(store)).map(({ id }) => id), boughtSince: 0, isOwn };
}

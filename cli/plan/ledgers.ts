import { join } from 'node:path';
import type { CompletionEntry, JobEntry } from '../../core/contracts/assembly';
import type { JobSpec } from '../../core/contracts/job';
import type { Spend } from '../../core/providers/prices/spend';
import { FolderStore } from '../../core/storage/folder-store';
import { jobRoot } from '../../core/storage/layout';
import type { Store } from '../../core/storage/store';
import type { Gaps } from './gaps';

/** Where a construct's answers are. Without a store, it has none that can be seen. */
export interface ConstructLedger {
  readonly store?: Store;
  readonly region?: string;
}

export interface JobLedger extends ConstructLedger {
  readonly deployed?: JobSpec;
  readonly spentThisMonth?: Spend;
}

/** The answers that a plan counts as bought. Nothing is written, so no folder is made and no lock is taken. */
export interface Ledgers {
  ofCompletion(entry: CompletionEntry, gaps: Gaps): Promise<ConstructLedger>;
  ofJob(entry: JobEntry, gaps: Gaps): Promise<JobLedger>;
}

export function localLedgers(state: string): Ledgers {
  return {
    ofCompletion: async () => ({ store: new FolderStore(state) }),
    ofJob: async ({ spec }) => ({ store: new FolderStore(join(state, jobRoot(spec.name))) }),
  };
}

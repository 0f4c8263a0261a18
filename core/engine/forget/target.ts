import { pMapIterable } from 'p-map';
import type { Listing } from '../../aws/s3-dataset';
import type { Sources } from '../../contracts/run';
import { sourcesOf } from '../../contracts/variables';
import type { SourceFile } from '../../datasets/rows';
import { JobFiles, type JobRun } from '../../storage/job-files';
import type { RunRequest } from '../../storage/records/job';
import type { PreparedRun } from '../../storage/records/prepared';
import { STORE_CONCURRENCY } from '../../storage/run-files';
import { readRecord, type Store, unlessDamaged } from '../../storage/store';

/** The files of one job, or of the batches on one endpoint. */
export interface Target {
  readonly label: string;
  /** As the jobs that read its results name it. */
  readonly root: string;
  readonly store: Store;
  /** For objects that may not fit in memory. */
  open(key: string): Promise<SourceFile>;
  /** On this machine, the keys of its last run's results, failed rows and report, which belong to no run's folder. */
  readonly outputs?: string[];
}

/** A run with its records, of which a killed or damaged one may lack any. */
export interface StoredRun {
  readonly files: JobRun;
  readonly request?: RunRequest;
  readonly prepared?: PreparedRun;
  readonly sources: Sources;
  /** The run of `sources.rows` that it read, where that is recorded. */
  readonly sourceRun?: string;
}

/** Reading the records first refuses to touch what a later release wrote. */
export async function* storedRuns(store: Store): AsyncIterable<StoredRun> {
  yield* pMapIterable(await new JobFiles(store).runs(), readRun, { concurrency: STORE_CONCURRENCY });
}

async function readRun(files: JobRun): Promise<StoredRun> {
  const [request, prepared] = await Promise.all([
    files.findRequest().catch(unlessDamaged()),
    files.findPrepared().catch(unlessDamaged()),
  ]);
  const sources = request ? sourcesOf(request.job) : (prepared?.spec.sources ?? { variables: {} });
  return { files, request, prepared, sources, sourceRun: request && sources.rows && (await runListedBy(files)) };
}

async function runListedBy({ store, keys }: JobRun): Promise<string | undefined> {
  const listing = await readRecord<Listing>(store, keys.record('dataset'), 1).catch(unlessDamaged());
  const [run, other] = new Set(listing?.objects.map(({ key }) => /\/run=([^/]+)\//.exec(key)?.[1]));
  return other === undefined ? run : undefined;
}

/** The roots of the jobs whose results any of its runs has read. */
export async function rootsReadBy({ store }: Target): Promise<string[]> {
  const deployed = await new JobFiles(store).findDeployed();
  const all = deployed ? [sourcesOf(deployed.spec)] : [];
  for await (const { sources } of storedRuns(store)) all.push(sources);
  return [...new Set(all.flatMap(({ rows, variables }) => [rows ?? [], ...Object.values(variables)].flat()))];
}

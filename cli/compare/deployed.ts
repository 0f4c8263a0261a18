import type { JobEntry } from '../../core/contracts/assembly';
import type { RunSpec } from '../../core/contracts/run';
import { slotsIn } from '../../core/contracts/slots';
import type { Variant } from '../../core/engine/compare/compare';
import { settingsOfJob } from '../../core/engine/job/settings';
import { UserError } from '../../core/errors';
import { JobFiles } from '../../core/storage/job-files';
import { RunFiles } from '../../core/storage/run-files';
import { type DeployedFlags, DeployedLedgers } from '../plan/deployed-ledgers';
import { Gaps } from '../plan/gaps';
import { inRegion } from '../plan/planner';

export interface DeployedBaseline {
  /** That of the latest complete run, so that the app's job reads the same rows and asks of the same time. */
  readonly tick: string;
  readonly region?: string;
  /** The entry with the name of its dataset's bucket, which only a deployment may know. */
  locate(entry: JobEntry): JobEntry;
  /** The deployed requests, on the rows and under the expectations of `compared`. */
  variantFor(compared: RunSpec): Variant;
}

/** Finds what a deployed job asked in its latest complete run. It only reads. */
export async function deployedBaseline(entry: JobEntry, flags: DeployedFlags): Promise<DeployedBaseline> {
  const { store, region, deployed } = await new DeployedLedgers(flags).ofJob(entry, new Gaps());
  const latest = store && (await new JobFiles(store).findLatest());
  if (!store || !deployed || !latest)
    throw new UserError(
      `${entry.path} has no complete run in a deployed stack; check --stack and --region, or leave out --deployed`,
    );
  const { spec: asked } = await new RunFiles(store, latest.run).readPrepared();
  return {
    tick: latest.scheduledTime,
    region,
    locate(local) {
      const { dataset } = local.spec;
      if (!dataset || !deployed.dataset || slotsIn(dataset.bucket).length === 0) return local;
      return { ...local, spec: { ...local.spec, dataset: { ...dataset, bucket: deployed.dataset.bucket } } };
    },
    variantFor({ gate, firstRows, sample, idColumn, variables }) {
      const rowChoice = { gate, firstRows, sample, idColumn, variables: { ...variables, ...asked.variables } };
      const { savings, ...spec } = { ...inRegion(asked, region), ...rowChoice };
      return { name: 'deployed', settings: { ...settingsOfJob(deployed, false), spec }, storedIn: { store, savings } };
    },
  };
}

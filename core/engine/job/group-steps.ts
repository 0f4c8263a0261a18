import pMap from 'p-map';
import type { GroupSpec, Member } from '../../contracts/group';
import type { Cursor, LaneCursor, StepEvent } from '../../contracts/steps';
import { summaryOf } from '../../errors';
import { isObject, type JsonObject, parseJson } from '../../json';
import { GroupAccount } from '../../storage/group-account';
import { readGroup } from '../../storage/group-files';
import { JobFiles } from '../../storage/job-files';
import { JOBS_PREFIX } from '../../storage/layout';
import type { Store } from '../../storage/store';
import { doHousekeeping } from './housekeeping';
import type { JobPorts } from './ports';
import { releaseAbandoned, releaseRemoved } from './reservations';
import { clearInbox, expireRuns } from './retention';
import { takeJobStep } from './steps';

const HOUSEKEEPING_AT_ONCE = 8;

export interface GroupPorts {
  readonly store: Store;
  portsOf(job: Omit<Member, 'id'>): JobPorts;
}

/** Finds the job that a step of a group's state machine is for, and takes the step as that job's own machine would. */
export async function takeGroupStep(event: StepEvent, ports: GroupPorts): Promise<Cursor | LaneCursor | undefined> {
  const group = await readGroup(ports.store);
  if (event.step === 'housekeeping') return void (await doGroupHousekeeping(group, ports));

  const { job: _, ...input } = 'input' in event && isObject(event.input) ? event.input : ({} as JsonObject);
  const name = 'input' in event ? jobNameIn(event.input) : undefined;
  const job = event.cursor.job ?? group.jobs.find((each) => each.name === name);
  if (!job) return unknownJob(group, input);
  const next = await takeJobStep({ ...event, input } as StepEvent, portsWithAccount(job, group, ports));
  const lanes = (next as Cursor).lanes?.map((lane) => ({ ...lane, job }));
  return { ...next, job, lanes } as Cursor | LaneCursor;
}

/** The event of a stopped execution has that execution's input. */
function jobNameIn(input: unknown): unknown {
  if (!isObject(input)) return undefined;
  return input.job ?? (isObject(input.detail) ? jobNameIn(parseJson(String(input.detail.input))) : undefined);
}

function unknownJob({ jobs }: GroupSpec, { source }: JsonObject): Cursor {
  const cause = `The input's field job names none of the group's jobs; set it to one of ${jobs.map(({ name }) => name).join(', ')}`;
  return source === 'aws.states'
    ? { next: 'succeed', waitSeconds: 0, output: { status: 'skipped', cause } }
    : { next: 'fail', waitSeconds: 0, status: 'failed', cause };
}

function portsWithAccount(job: Member, { monthlyBudget }: GroupSpec, { store, portsOf }: GroupPorts): JobPorts {
  const ports = portsOf(job);
  return { ...ports, groupAccount: new GroupAccount(monthlyBudget, store, job.name, ports.store) };
}

async function doGroupHousekeeping(group: GroupSpec, groupPorts: GroupPorts): Promise<void> {
  const members = group.jobs.map((job) => portsWithAccount(job, group, groupPorts));
  await sweepEach(members, async (ports) => {
    await releaseAbandoned(ports);
    await doHousekeeping(ports);
  });
  await releaseRemoved(group, groupPorts.store);
  await sweepRemovedJobs(group, groupPorts);
}

/** A removed job's files keep their retention, unless a job elsewhere has taken them over. */
async function sweepRemovedJobs({ jobs, stateMachine }: GroupSpec, { portsOf }: GroupPorts): Promise<void> {
  const portsAt = (root: string): JobPorts => portsOf({ name: root, root });
  const roots = (await portsAt(JOBS_PREFIX).store.folders('')).map((folder) => `${JOBS_PREFIX}${folder}/`);
  const removed = roots.filter((root) => !jobs.some((job) => job.root === root && !job.bucket));
  await sweepEach(removed.map(portsAt), async (ports) => {
    const deployed = await new JobFiles(ports.store).findDeployed();
    if (deployed?.stateMachine !== stateMachine) return;
    await clearInbox(ports.store);
    if (deployed.spec.retentionSeconds) await expireRuns(deployed.spec.retentionSeconds, ports);
  });
}

/** A job whose turn fails publishes nothing, which its own alarm notices. */
async function sweepEach(jobs: JobPorts[], sweep: (ports: JobPorts) => Promise<void>): Promise<void> {
  const logging = (ports: JobPorts): Promise<void> =>
    sweep(ports).catch((error) => ports.log({ step: 'housekeeping', error: summaryOf(error) }));
  await pMap(jobs, logging, { concurrency: HOUSEKEEPING_AT_ONCE });
}

import pMap from 'p-map';
import type { GroupSpec, Member } from '../../contracts/group';
import type { Cursor, LaneCursor, StepEvent } from '../../contracts/steps';
import { summaryOf } from '../../errors';
import { isObject, type JsonObject, parseJson } from '../../json';
import { GroupAccount } from '../../storage/group-account';
import { readGroup } from '../../storage/group-files';
import type { Store } from '../../storage/store';
import { doHousekeeping } from './housekeeping';
import type { JobPorts } from './ports';
import { releaseAbandoned, releaseRemoved } from './reservations';
import { takeJobStep } from './steps';

const HOUSEKEEPING_AT_ONCE = 8;

export interface GroupPorts {
  readonly store: Store;
  portsOf(job: Member): JobPorts;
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

/** A job whose turn fails publishes nothing, which its own alarm notices. */
async function doGroupHousekeeping(group: GroupSpec, groupPorts: GroupPorts): Promise<void> {
  const tidy = async (job: Member): Promise<void> => {
    const ports = portsWithAccount(job, group, groupPorts);
    try {
      await releaseAbandoned(ports);
      await doHousekeeping(ports);
    } catch (error) {
      ports.log({ step: 'housekeeping', error: summaryOf(error) });
    }
  };
  await pMap(group.jobs, tidy, { concurrency: HOUSEKEEPING_AT_ONCE });
  await releaseRemoved(group, groupPorts.store);
}

import { hash } from 'node:crypto';
import { readStartInput } from '../../contracts/events';
import { intervalMs } from '../../contracts/schedule';
import type { StartInput } from '../../contracts/start-input';
import type { Execution } from '../../contracts/steps';
import { JOB_KEYS } from '../../storage/layout';
import type { DeployedJob } from '../../storage/records/job';
import { readRecord, type Store, writeRecord } from '../../storage/store';
import type { JobPorts } from './ports';

export const DUPLICATE = 'Another execution has this same trigger';

/** Whether an execution should run, and with what. `later` means that it cannot be told yet. */
type Admission = { readonly input: StartInput } | { readonly skip: string } | 'later';

/** Reads an execution's input, which a trigger, a pipeline or a person wrote. It gives the same answer when asked again. */
export async function admit(
  deployed: DeployedJob,
  execution: Execution,
  raw: unknown,
  ports: JobPorts,
): Promise<Admission> {
  const { store } = ports;
  const input = readStartInput(raw, deployed.spec, ports.name);
  if ('skip' in input) return input;
  if (input.trigger === 'deploy') return admitDeploy(deployed, execution, input, ports);
  if (input.trigger === 'schedule') {
    const tick = Date.parse(input.scheduledTime ?? execution.startTime);
    const interval = deployed.spec.schedule && intervalMs(deployed.spec.schedule);
    const sinceCreation = tick - deployed.scheduledSince;
    // Scheduler fires a new rate schedule at once. A start date would prevent that, but goes stale and then fails updates.
    if (interval && sinceCreation > -60_000 && sinceCreation < interval / 2)
      return { skip: 'A rate schedule first runs after one interval' };
    if (tick > (await lastTick(store))) await writeRecord(store, JOB_KEYS.lastTick, { version: 1, tick });
    input.idempotencyKey = `tick ${tick}`;
  }
  if (input.pipelineExecutionId) {
    const key = JOB_KEYS.pipelineStartTime(input.pipelineExecutionId);
    await store.create(key, execution.startTime);
    input.scheduledTime ??= (await store.read(key))?.toString();
  }
  const { idempotencyKey } = input;
  const isFirst = idempotencyKey === undefined || (await store.create(JOB_KEYS.claim(idempotencyKey), execution.arn));
  return isFirst ? { input } : { skip: DUPLICATE };
}

/** In epoch milliseconds; 0 before the first. */
export async function lastTick(store: Store): Promise<number> {
  return (await readRecord<{ version: 1; tick: number }>(store, JOB_KEYS.lastTick, 1))?.tick ?? 0;
}

/** Waits for the deploy's end. After a rollback the job is as it was, so nothing runs. */
async function admitDeploy(
  { spec, stack }: DeployedJob,
  execution: Execution,
  input: StartInput,
  ports: JobPorts,
): Promise<Admission> {
  const last = await readRecord<{ version: 1; asked: string; execution: string }>(ports.store, JOB_KEYS.lastDeploy, 1);
  if (last?.execution === execution.arn) return { input };
  const status = await ports.stackStatus(stack);
  if (/^(CREATE|UPDATE)_IN_PROGRESS$/.test(status)) return 'later';
  if (!/^(CREATE|UPDATE)_COMPLETE/.test(status)) return { skip: 'The deploy failed' };

  const { endpoint, properties, dataset, inputs, run } = spec;
  const asked = hash(
    'sha256',
    JSON.stringify([endpoint, properties, dataset, inputs, run.revision, run.variables, run.gate]),
  );
  if (asked === last?.asked) return { skip: 'The deploy did not change what the job asks' };
  await writeRecord(ports.store, JOB_KEYS.lastDeploy, { version: 1, asked, execution: execution.arn });
  return { input };
}

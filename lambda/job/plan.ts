import { withInputs } from '../../core/aws/job-inputs';
import { type Listing, listDataset, openListing } from '../../core/aws/s3-dataset';
import type { Cursor, Execution, LaneCursor } from '../../core/contracts/steps';
import { fillText, runSpecOf, variablesOf } from '../../core/contracts/variables';
import type { Wait } from '../../core/engine/batches/timing';
import { advancePlan } from '../../core/engine/prepare/advance';
import type { Dataset } from '../../core/engine/prepare/rows';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject, parseJson } from '../../core/json';
import { tighter } from '../../core/providers/prices/spend';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { batchRecordOf } from '../../core/storage/records/batches';
import { newPlan, type Plan, settledAhead } from '../../core/storage/records/prepared';
import { type Allowance, endingOf, openRound, type Round } from '../../core/storage/records/round';
import { readRecord, writeRecord } from '../../core/storage/store';
import { JobBatches, secondsOf } from './batches';
import { BUCKET, type Clock, job, ROOT, s3, store } from './job';
import { noteAge, reusableFor } from './retention';
import { areLanesBusy, runOf } from './turn';

/** Makes the plan, in as many calls as it takes. Then, and after each round, decides between more work and collecting. */
export async function planRun(cursor: Cursor, execution: Execution, clock: Clock): Promise<Cursor> {
  const { run, request } = await runOf(cursor);
  const next = (step: Cursor['next'], more: Partial<Cursor> = {}): Cursor => ({
    ...cursor,
    next: step,
    waitSeconds: 0,
    lanes: undefined,
    ...more,
  });
  if (await run.isStopRequested(request.attempt)) return next('collect');
  if (await areLanesBusy()) return next('plan', { waitSeconds: 2 });

  const plan = (await run.findPlan()) ?? newPlan(runSpecOf(request.job, await readVariables(request)));
  const batches = new JobBatches(run, request, clock);
  const startedAt = Date.parse(execution.startTime);
  let wait: Wait | undefined;
  await advancePlan(run, plan, {
    budget: tighter(request.job.run.budget, request.job.monthlyBudget ?? {}),
    shouldPause: clock.shouldPause,
    openDataset: () => openDataset(run, request, plan),
    async reusable() {
      const reusable = await reusableFor(run, request);
      wait = await batches.settleEarlier({ plan, startedAt, reuses: reusable.runs });
      return wait ? undefined : reusable;
    },
  });
  // A resume has its plan already.
  if (plan.stage === 'ready') wait = await batches.settleEarlier({ plan, startedAt, reuses: [run.id] });
  if (wait || plan.stage !== 'ready') return next('plan', { waitSeconds: secondsOf(wait) });
  if (plan.oldestAnswer) await noteAge(run, plan.oldestAnswer * 1000);

  const batching = await batches.advance(plan, startedAt, allowancesOf(run, request));
  if (batching && 'waitMs' in batching) return next('plan', { waitSeconds: secondsOf(batching) });
  if (batching && batching.kind !== 'paused') return next('collect');
  const round = await roundToWork(run, request, plan);
  if (!round) return next('collect');
  const lane = (number: number): LaneCursor => ({
    run: run.id,
    turn: cursor.turn as number,
    lane: number,
    again: true,
    waitSeconds: 0,
    calls: 0,
  });
  return next('work', { lanes: Array.from({ length: round.lanes }, (_, number) => lane(number)) });
}

async function roundToWork(run: JobRun, request: RunRequest, plan: Plan): Promise<Round | undefined> {
  const { attempt } = request;
  if (settledAhead(plan) === plan.rows) return undefined;
  const open = (lanes: number): Promise<Round> => openRound(run, plan, { attempt, lanes }, allowancesOf(run, request));
  const round = await run.findRound();
  const batchRound = plan.spec.batchApi && (await batchRecordOf(run))?.round;
  if (round?.attempt !== attempt || round.number === batchRound?.number) return open(plan.spec.lanes);
  const ending = endingOf(round, await run.readLanes(round.number));
  if (!ending) return round;
  if (ending.kind === 'paused') return open(round.lanes);
  // What the lanes left of their shares goes to a single lane, which can spend it to the last row.
  return ending.kind === 'over_budget' && round.lanes > 1 ? open(1) : undefined;
}

function allowancesOf(run: JobRun, { job: spec }: RunRequest): Allowance[] {
  return [
    { budget: spec.run.budget, account: run.account },
    { budget: spec.monthlyBudget ?? {}, account: job.monthAccount() },
  ];
}

async function readVariables({ job: spec, input, scheduledTime }: RunRequest): Promise<JsonObject> {
  const key = input.inbox?.variables;
  const posted = key === undefined ? {} : parseJson((await store.read(key))?.toString() ?? '');
  if (!isObject(posted))
    throw new UserError(`${store.address(key as string)} is missing or holds no JSON object of variables`);
  return withInputs(s3, spec.inputs, variablesOf(spec, { ...posted, ...input.variables }, scheduledTime));
}

/** The listing is kept, so that a plan that pauses goes on with the same versions of the same objects. */
async function openDataset(run: JobRun, request: RunRequest, plan: Plan): Promise<Dataset | undefined> {
  const key = run.key('dataset.json');
  const listing = (await readRecord<Listing>(store, key, 1)) ?? (await listFor(request, plan));
  if (listing) await writeRecord(store, key, listing);
  return listing && openListing(s3, listing);
}

async function listFor({ job: { dataset }, input }: RunRequest, { spec }: Plan): Promise<Listing | undefined> {
  if (!dataset) {
    if (input.key || input.inbox?.dataset) throw new UserError('The job has no dataset, so a run cannot be given one');
    return undefined;
  }
  if (input.inbox?.dataset) {
    const key = ROOT + input.inbox.dataset;
    return listDataset(s3, { bucket: BUCKET, key, prefix: key, format: dataset.format }, key);
  }
  const key = input.key ?? fillText(dataset.key, "the dataset's key", spec.variables ?? {});
  const listing = await listDataset(s3, dataset, key, {
    ownPrefix: dataset.bucket === BUCKET ? ROOT : undefined,
    versionId: input.version,
  });
  if (listing.objects.length > 0 || spec.allowEmpty) return listing;
  throw new UserError(
    `Nothing is at s3://${dataset.bucket}/${key}; check that its export has finished, or set allowEmpty`,
  );
}

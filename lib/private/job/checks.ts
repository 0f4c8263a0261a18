import { Stack, Token } from 'aws-cdk-lib';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { checkAttribute } from '../../../core/contracts/answer-fields';
import type { JobSpec } from '../../../core/contracts/job';
import { checkSavings } from '../../../core/contracts/savings';
import { checkSchedule } from '../../../core/contracts/schedule';
import { slotsIn } from '../../../core/contracts/slots';
import { checkReadsRows } from '../../../core/contracts/templates';
import { requiredNames, suppliedNames, templatesOfJob } from '../../../core/contracts/variables';
import { checkHeader } from '../../../core/datasets/header';
import { datasetOptionsOf } from '../../../core/datasets/options';
import { UserError } from '../../../core/errors';
import { checkBatchApi, checkBatchRequest, LONGEST_WAIT_SECONDS } from '../../../core/providers/endpoints/batch-api';
import { checkBudget, priceOf, unpricedPart } from '../../../core/providers/prices/lookup';
import type { ChatRequest } from '../../../core/request/schema';
import { jobRoot } from '../../../core/storage/layout';
import type { CompletionJobProps } from '../../completion-job-props';
import { DEFERRED, scheduleOf } from './spec';

/** Throws at synth for settings that would otherwise fail the deploy or the first run. */
export function checkJob(props: CompletionJobProps, spec: JobSpec, request: ChatRequest, bucket: s3.IBucket): void {
  const schedule = scheduleOf(props);
  if (schedule && !Token.isUnresolved(schedule.expression) && !Token.isUnresolved(schedule.timeZone))
    checkSchedule(schedule);
  checkDataset(props, spec, bucket);
  checkVariables(props, spec);
  checkBudgets(props, spec, request);
  checkBatching(spec, request);
  if (props.savings && !props.dataset)
    throw new UserError("savings apply to a dataset's rows; add a dataset, or remove savings");
  if (typeof request.messages !== 'string') checkSavings({ ...spec.run, endpoint: spec.endpoint }, request, DEFERRED);
  if (props.passRate !== undefined && !spec.run.gate)
    throw new UserError('passRate needs something to pass; add expect');
  if (props.alarmTopic && props.alarms === false)
    throw new UserError('alarmTopic is told of alarms, which are turned off; remove one of the two');
  for (const { field } of spec.deliveries) if (field) checkAttribute({ of: 'field', path: field }, request);
  if (spec.dataset) checkReadsRows(spec.properties, templatesOfJob(spec));
}

function checkDataset(props: CompletionJobProps, spec: JobSpec, bucket: s3.IBucket): void {
  const { dataset, runOnUpload } = props;
  const source = dataset?._source;
  if (runOnUpload && !(source && 'bucket' in source))
    throw new UserError('runOnUpload watches a bucket; use Dataset.fromBucket');
  if (!source || !spec.dataset) {
    if (spec.run.idColumn || spec.run.carry?.length)
      throw new UserError('idColumn and carry name columns; add a dataset');
    return;
  }
  if ('job' in source) return;
  if ('pipeline' in source) {
    if (props.schedule || props.runOnDeploy || props.runAfter)
      throw new UserError('only a pipeline brings this job its dataset; remove schedule and runOnDeploy, and runAfter');
    return;
  }
  if ('path' in source) {
    const { columns, nullableColumns } = templatesOfJob(spec).dataset;
    const options = datasetOptionsOf(spec.dataset);
    if (slotsIn(options).length === 0)
      checkHeader(source.path, columns, options.format, { ...options, nullableColumns });
    return;
  }
  const regions = [source.bucket.env.region, Stack.of(bucket).region];
  if (runOnUpload && !regions.some((region) => Token.isUnresolved(region)) && regions[0] !== regions[1]) {
    throw new UserError(
      `runOnUpload would never see an upload, as the bucket announces them in ${regions[0]} and the job is in ${regions[1]}; deploy the job in the bucket's Region, or use a schedule`,
    );
  }
  const nameOf = ({ bucketName }: s3.IBucket): string => JSON.stringify(Stack.of(bucket).resolve(bucketName));
  const root = jobRoot(spec.name);
  const overlaps = root.startsWith(spec.dataset.prefix) || spec.dataset.prefix.startsWith(root);
  if (
    runOnUpload &&
    overlaps &&
    Stack.of(source.bucket) === Stack.of(bucket) &&
    nameOf(source.bucket) === nameOf(bucket)
  ) {
    throw new UserError(
      `the job writes to ${root}, which runOnUpload would watch; give the dataset a prefix of its own, such as incoming/`,
    );
  }
}

function checkVariables(props: CompletionJobProps, spec: JobSpec): void {
  const supplied = suppliedNames(spec);
  const repeated = supplied.find(
    (name, index) => supplied.indexOf(name) < index || spec.requiredVariables.includes(name),
  );
  if (repeated) throw new UserError(`the variable ${repeated} is defined twice, or is built in; keep one definition`);
  const required = requiredNames(spec);
  if (required.length > 0 && (props.schedule || props.runOnUpload || props.runOnDeploy || props.runAfter)) {
    throw new UserError(
      `nothing fills ${required.join(', ')} when the job's own trigger starts it; the variables are ${supplied.join(', ')}. ` +
        'Correct the name, add it to variables or inputs, or write {% raw %}…{% endraw %} around braces that are text',
    );
  }
}

function checkBudgets({ dataset, budget, group }: CompletionJobProps, spec: JobSpec, request: ChatRequest): void {
  if (dataset && !budget) {
    throw new UserError(
      'a job with a dataset spends while nobody watches; set budget to Budget.usd(…), Budget.tokens(…) or Budget.unlimited()',
    );
  }
  // Deploy-time values and placeholders are checked when a run is prepared.
  if (typeof request.messages === 'string') return;
  const isPriceDeferred = DEFERRED.test(`${request.model} ${request.service_tier}`);
  const hasPrice = (): unknown => isPriceDeferred || priceOf({ ...spec.run, endpoint: spec.endpoint }, request);
  const budgets = [spec.run.budget, spec.monthlyBudget ?? {}, group?._props.monthlyBudget?._limits ?? {}];
  for (const limits of budgets) checkBudget(limits, request, spec.run.maxInputTokens, hasPrice);
  if (budgets.every(({ usd }) => usd === undefined)) return;
  for (const { model, endpoint = spec.endpoint, price } of spec.run.fallbacks ?? []) {
    const asked = { ...request, model };
    if (DEFERRED.test(`${endpoint.baseUrl} ${model} ${request.service_tier}`) || priceOf({ endpoint, price }, asked))
      continue;
    throw new UserError(
      `A budget in dollars needs a price for each fallback, and none is known for ${unpricedPart(asked)}; add price to that fallback, or budget in tokens`,
    );
  }
}

function checkBatching({ endpoint, run: { batchApi }, retentionSeconds }: JobSpec, request: ChatRequest): void {
  if (!batchApi) return;
  checkBatchApi(endpoint, batchApi);
  // Deploy-time values and placeholders are checked when a run is prepared.
  const known = Object.entries(request).filter(([, value]) => typeof value !== 'string' || !DEFERRED.test(value));
  checkBatchRequest(endpoint, Object.fromEntries(known) as ChatRequest, 'properties');
  if (retentionSeconds && retentionSeconds <= (batchApi.deadlineSeconds ?? LONGEST_WAIT_SECONDS)) {
    throw new UserError(
      "retention could remove a run's rows while it waits for its batches; make it longer than batchApi.deadline, or than a week without one",
    );
  }
}

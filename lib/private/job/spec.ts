import { Duration } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import type { JobSpec } from '../../../core/contracts/job';
import type { ResultFormat } from '../../../core/contracts/run';
import type { ScheduleSpec } from '../../../core/contracts/schedule';
import { SLOT } from '../../../core/contracts/slots';
import { PLACEHOLDER } from '../../../core/contracts/templates';
import { mapValues } from '../../../core/json';
import { PromptTemplate } from '../../../core/request/templates/template';
import type { CompletionJobProps } from '../../completion-job-props';
import { answerSettingsOf, savingsSpecOf } from '../answer-settings';
import { buildDeclaration, type Declaration, ledgerName } from '../declaration';
import { gateSpecOf } from '../gate';
import { priceSpecOf } from '../price';
import type { Slots } from '../slots';
import { numberInRange, secondsInRange, wholeNumberInRange } from '../validation';
import { batchApiSpecOf } from './batch-api';
import { checkWorkflow } from './workflow';

/** Matches text that is known only at deploy time or at run time. */
export const DEFERRED = new RegExp(`${SLOT.source}|${PLACEHOLDER.source}`);
const MAX_LANES = 32;

/** Turns a job's props into its spec, and grants `worker` what that spec makes it read and write. */
export function jobSpecOf(
  scope: Construct,
  props: CompletionJobProps,
  slots: Slots,
  worker: iam.IGrantable,
  bucket: s3.IBucket,
): { spec: JobSpec; declaration: Declaration } {
  const declaration = buildDeclaration(scope, slots, props, DEFERRED);
  const { endpoint, properties, request, model } = declaration;
  props.endpoint.grantInvoke(worker, model);
  const {
    enabled = true,
    lanes = 1,
    timeout = Duration.minutes(5),
    reuseWindow = Duration.days(7),
    retention,
    limits,
  } = props;

  const name = ledgerName(scope, props);
  const run = slots.extract({
    revision: props.revision,
    variables: props.variables,
    idColumn: props.idColumn,
    carry: props.carry,
    passRate: numberInRange('passRate', props.passRate, 0, 1),
    tolerance: props.tolerance?._spec,
    dedupe: props.dedupe,
    retryFailed: props.retryFailed,
    allowEmpty: props.dataset?._options.allowEmpty,
    budget: props.budget?._limits ?? {},
    price: props.price && priceSpecOf(props.price),
    maxInputTokens: numberInRange('maxInputTokens', props.maxInputTokens, 1),
    batchApi:
      props.batchApi &&
      batchApiSpecOf(scope, props.batchApi, { name, owner: props.group ?? scope, worker, bucket, declaration }),
    lanes: wholeNumberInRange('lanes', lanes, 1, MAX_LANES),
    limits: limits && mapValues({ ...limits }, (limit, name) => numberInRange(`limits.${name}`, limit, 1)),
    timeoutSeconds: secondsInRange('timeout', timeout, Duration.seconds(1), Duration.minutes(10)),
  });
  const jobSettings = slots.extract({
    dataset: props.dataset?._bind(scope, worker, new PromptTemplate(properties, '').attaches),
    requiredVariables: props.requiredVariables ?? [],
    inputs: mapValues(props.inputs ?? {}, (input) => input._bind(worker)),
    monthlyBudget: props.monthlyBudget?._limits,
    resultFormat: (props.resultFormat ?? 'flat') as ResultFormat,
    reuseSeconds: secondsInRange('reuseWindow', reuseWindow, Duration.seconds(0)),
    retentionSeconds: retention && secondsInRange('retention', retention, Duration.days(1)),
    schedule: enabled ? scheduleOf(props) : undefined,
    runOnDeploy: enabled && (props.runOnDeploy ?? false),
    runOnUpload: (enabled && props.runOnUpload) || undefined,
    deliveries: (props.deliverTo ?? []).map((delivery) => delivery._bind(scope, worker)),
    reportShowsText: props.reportShowsText ?? false,
  });
  const gate = gateSpecOf(props, request, slots, DEFERRED);
  const savings = savingsSpecOf(scope, props, { slots, declaration, caller: worker });
  const answerSettings = answerSettingsOf(scope, props, { slots, declaration, caller: worker }, DEFERRED);
  const spec = { name, endpoint, properties, run: { ...run, gate, savings, ...answerSettings }, ...jobSettings };
  checkWorkflow(scope, props, spec, request);
  return { declaration, spec };
}

export function scheduleOf({ schedule }: CompletionJobProps): ScheduleSpec | undefined {
  return schedule && { expression: schedule.expressionString, timeZone: schedule.timeZone?.timezoneName ?? 'Etc/UTC' };
}

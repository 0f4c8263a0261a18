import { Duration, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import type { JobSpec } from '../../../core/contracts/job';
import type { ResultFormat } from '../../../core/contracts/run';
import type { ScheduleSpec } from '../../../core/contracts/schedule';
import { SLOT } from '../../../core/contracts/slots';
import { PLACEHOLDER } from '../../../core/contracts/templates';
import { UserError } from '../../../core/errors';
import { mapValues } from '../../../core/json';
import type { Price } from '../../../core/providers/prices/rates';
import type { ModelPrice } from '../../budget';
import type { CompletionJobProps } from '../../completion-job-props';
import { buildDeclaration, type Declaration, ledgerName } from '../declaration';
import { gateSpecOf } from '../gate';
import type { Slots } from '../slots';
import { numberInRange, secondsInRange } from '../validation';
import { batchApiSpecOf } from './batch-api';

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
  if (!Number.isInteger(lanes) && !Token.isUnresolved(lanes))
    throw new UserError(`lanes is ${lanes}; use a whole number`);

  const name = ledgerName(scope, props);
  const run = slots.extract({
    revision: props.revision,
    variables: props.variables,
    idColumn: props.idColumn,
    carry: props.carry,
    passRate: numberInRange('passRate', props.passRate, 0, 1),
    tolerance: props.tolerance?._spec,
    allowEmpty: props.dataset?._options.allowEmpty,
    budget: props.budget?._limits ?? {},
    price: props.price && priceOf(props.price),
    maxInputTokens: numberInRange('maxInputTokens', props.maxInputTokens, 1),
    batchApi: props.batchApi && batchApiSpecOf(scope, props.batchApi, { name, worker, bucket, declaration }),
    lanes: numberInRange('lanes', lanes, 1, MAX_LANES),
    limits: limits && mapValues({ ...limits }, (limit, name) => numberInRange(`limits.${name}`, limit, 1)),
    timeoutSeconds: secondsInRange('timeout', timeout, Duration.seconds(1), Duration.minutes(10)),
  });
  const jobSettings = slots.extract({
    dataset: props.dataset?._bind(scope, worker),
    requiredVariables: props.requiredVariables ?? [],
    inputs: mapValues(props.inputs ?? {}, (input) => input._bind(worker)),
    monthlyBudget: props.monthlyBudget?._limits,
    resultFormat: (props.resultFormat ?? 'flat') as ResultFormat,
    reuseSeconds: secondsInRange('reuseWindow', reuseWindow, Duration.seconds(0)),
    retentionSeconds: retention && secondsInRange('retention', retention, Duration.days(1)),
    schedule: enabled ? scheduleOf(props) : undefined,
    runOnDeploy: enabled && (props.runOnDeploy ?? false),
    deliveries: (props.deliverTo ?? []).map((delivery) => delivery._bind(scope, worker)),
    reportShowsText: props.reportShowsText ?? false,
  });
  const gate = gateSpecOf(props, request, slots, DEFERRED);
  return {
    declaration,
    spec: { name, endpoint, properties, run: { ...run, gate }, ...jobSettings },
  };
}

export function scheduleOf({ schedule }: CompletionJobProps): ScheduleSpec | undefined {
  return schedule && { expression: schedule.expressionString, timeZone: schedule.timeZone?.timezoneName ?? 'Etc/UTC' };
}

function priceOf(price: ModelPrice): Price {
  return {
    input: numberInRange('price.inputPerMillion', price.inputPerMillion, 0),
    output: numberInRange('price.outputPerMillion', price.outputPerMillion, 0),
    cacheRead: numberInRange('price.cachedInputPerMillion', price.cachedInputPerMillion, 0),
    perRequest: numberInRange('price.perRequest', price.perRequest, 0),
  };
}

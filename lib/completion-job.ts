import { Annotations, CustomResource, Duration, Stack } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import * as events from 'aws-cdk-lib/aws-events';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import * as tasks from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import { EVENT_SOURCE, EVENT_TYPES, JOB_OUTPUTS, type JobSpec } from '../core/contracts/job';
import { METRICS_NAMESPACE, type MetricName } from '../core/contracts/metrics';
import { RESOURCE_VERSION, templateJson } from '../core/contracts/resource';
import { checkVariableNames, templatesOfJob } from '../core/contracts/variables';
import type { ChatRequest } from '../core/request/schema';
import { JOB_KEYS, jobRoot, RUNS_PREFIX } from '../core/storage/layout';
import type { CompletionJobProps } from './completion-job-props';
import type { IResultsSource } from './job-input';
import { ledgerName } from './private/declaration';
import { allow, grantPrefix } from './private/grants';
import { checkJob } from './private/job/checks';
import { executionsOf, executionsPolicy, jobBucket, jobFunction, metricsName } from './private/job/infrastructure';
import { addAlarms, addDashboard } from './private/job/monitoring';
import { jobSpecOf } from './private/job/spec';
import { jobStateMachine } from './private/job/state-machine';
import { Triggers } from './private/job/triggers';
import { requestProperties, slotProperties } from './private/resource-properties';
import { Slots } from './private/slots';
import { StackOutputs } from './private/stack-outputs';
import { onSynth, writeAssemblyEntry } from './private/synth';
import { withConstructPath } from './private/validation';

/** What one run is given. In a task, values may be JSONPath, such as `JsonPath.stringAt('$.text')`. */
export interface RunOptions {
  /**
   * Values for the placeholders in the job's templates.
   * @default - the job's own `variables`
   */
  readonly variables?: Record<string, any>;

  /**
   * Another object or prefix under the dataset's prefix.
   * @default - the dataset's own key
   */
  readonly key?: string;
}

/**
 * Asks a model whenever it is started: once, or once per row of a dataset.
 *
 * It fills the provider's quota, keeps to its budget, gives every row a result, and never pays twice for an answer.
 */
export class CompletionJob extends Construct implements IResultsSource {
  /** An execution of this is a run. */
  public readonly stateMachine: sfn.IStateMachine;
  /** Where the job stores its results and answers. */
  public readonly bucket: s3.IBucket;
  /** Everything that the job stores is under this prefix of `bucket`. */
  public readonly prefix: string;
  /** The s3:// address of the results, partitioned by `day` and `run`. */
  public readonly resultsAddress: string;
  /** For a failed run and, with a schedule, for a run that never came. */
  public readonly alarms: cloudwatch.IAlarm[];

  /** @internal */
  public readonly _spec: JobSpec;
  /** @internal */
  public readonly _request: ChatRequest;
  private readonly executions: string;

  public constructor(scope: Construct, id: string, props: CompletionJobProps) {
    super(scope, id);
    const name = withConstructPath(this, () => ledgerName(this, props));
    this.prefix = jobRoot(name);
    this.bucket = jobBucket(this, props, name);
    this.resultsAddress = this.bucket.s3UrlForObject(this.prefix + JOB_KEYS.results);
    const worker = jobFunction(this, props, name, this.bucket);
    const slots = new Slots(this);
    const { spec, declaration } = withConstructPath(this, () => jobSpecOf(this, props, slots, worker, this.bucket));
    withConstructPath(this, () => checkJob(props, spec, declaration.request, this.bucket));
    this._spec = spec;
    this._request = declaration.request;

    const stateMachine = jobStateMachine(this, worker);
    this.stateMachine = stateMachine;
    this.executions = executionsOf(stateMachine);
    const resource = new CustomResource(this, 'Resource', {
      resourceType: 'Custom::CompletionJob',
      serviceToken: worker.functionArn,
      serviceTimeout: Duration.minutes(5),
      properties: {
        Version: RESOURCE_VERSION,
        Bucket: this.bucket.bucketName,
        StateMachine: stateMachine.stateMachineArn,
        ...requestProperties(this, spec, worker),
        Settings: templateJson({ ...spec, properties: undefined }),
        ...slotProperties(slots),
      },
    });
    resource.node.addDependency(stateMachine, executionsPolicy(this, props, worker, stateMachine));

    // Nothing may start a run before the resource has stored the spec.
    const triggers = new Triggers(this, props, stateMachine, worker);
    this.alarms = props.alarms === false ? [] : addAlarms(this, props);
    for (const dependent of [triggers, ...this.alarms]) dependent.node.addDependency(resource);
    if (props.dashboard) addDashboard(this);

    StackOutputs.of(this).add(this, {
      [JOB_OUTPUTS.stateMachine]: stateMachine.stateMachineArn,
      [JOB_OUTPUTS.results]: this.resultsAddress,
      [JOB_OUTPUTS.latest]: this.bucket.s3UrlForObject(this.prefix + JOB_KEYS.latest),
    });
    const source = props.dataset?._source;
    const localDataset = source && 'path' in source ? source.path : undefined;
    if (localDataset && !/\.parquet$/i.test(localDataset) && templatesOfJob(spec).properties.attaches) {
      Annotations.of(this).addWarningV2(
        'cdk-chat-completions:attachBesideAsset',
        'An asset is uploaded alone, so the deployed job can attach only URLs; for files, put them in S3 and use Dataset.fromBucket',
      );
    }
    onSynth(this, () =>
      writeAssemblyEntry(this, {
        kind: 'job',
        spec,
        localDataset,
        slots: slots.sources(),
        warnings: declaration.warnings,
      }),
    );
  }

  /** A task for your own state machine that runs the job and waits. Its result has the run's summary under `Output`. */
  public runTask(scope: Construct, id: string, options: RunOptions = {}): tasks.StepFunctionsStartExecution {
    const { variables = {}, key } = options;
    withConstructPath(this, () => checkVariableNames(this._spec, Object.keys(variables), 'in variables'));
    return new tasks.StepFunctionsStartExecution(scope, id, {
      stateMachine: this.stateMachine,
      integrationPattern: sfn.IntegrationPattern.RUN_JOB,
      associateWithParent: true,
      input: sfn.TaskInput.fromObject({ variables, key }),
    });
  }

  /** A rule for each run that succeeds. The event's detail is the run's summary. */
  public onSucceeded(id: string, options: events.OnEventOptions = {}): events.Rule {
    return this.on(EVENT_TYPES.succeeded, id, options);
  }

  /** A rule for each run that fails, is rejected by its gate, runs out of budget or is stopped. */
  public onFailed(id: string, options: events.OnEventOptions = {}): events.Rule {
    return this.on(EVENT_TYPES.failed, id, options);
  }

  /** Allows starting runs, and seeing how they end. */
  public grantStart(grantee: iam.IGrantable): iam.Grant {
    allow(grantee, ['states:DescribeExecution'], [this.executions]);
    return allow(grantee, ['states:StartExecution'], [this.stateMachine.stateMachineArn]);
  }

  /** Allows reading results, summaries, reports and the pointer to the latest run. */
  public grantReadResults(grantee: iam.IGrantable): iam.Grant {
    const read = (key: string): iam.Grant => grantPrefix(grantee, this.bucket, this.prefix + key, ['s3:GetObject']);
    read(JOB_KEYS.latest);
    read(JOB_KEYS.reports);
    return read(JOB_KEYS.results);
  }

  /** Allows all that the commands `start`, `status`, `results` and `stop` do, which includes reading the job's rows. */
  public grantOperate(grantee: iam.IGrantable): iam.Grant {
    allow(grantee, ['cloudformation:DescribeStacks'], [Stack.of(this).stackId]);
    grantPrefix(grantee, this.bucket, this.prefix, ['s3:GetObject']);
    grantPrefix(grantee, this.bucket, `${this.prefix}${RUNS_PREFIX}*/stop-`, ['s3:PutObject']);
    return this.grantStart(grantee);
  }

  /** Runs that succeeded, or that an advisory gate or a waiver let through. */
  public metricSucceededRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('SucceededRuns', props);
  }

  /** Runs that failed, were rejected, ran out of budget or were stopped. */
  public metricFailedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.stateMachine.metricFailed(props);
  }

  /** Read hourly: 1 while a scheduled run is overdue, else 0. */
  public metricMissedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('MissedRuns', { statistic: cloudwatch.Stats.MAXIMUM, period: Duration.hours(1), ...props });
  }

  /** Rows that the model answered. Reused answers do not count. */
  public metricAnsweredRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('AnsweredRows', props);
  }

  /** Rows that were sent and got no answer. */
  public metricFailedRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('FailedRows', props);
  }

  /** Rows that a fallback answered. Alarm on this to notice that the first choice is down or retired. */
  public metricFallbackAnswers(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('FallbackAnswers', props);
  }

  /** Calls that the provider refused for its quota. They are sent again. */
  public metricThrottledCalls(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('ThrottledCalls', props);
  }

  /** Input tokens, as the provider reported them. */
  public metricInputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('InputTokens', props);
  }

  /** Output tokens, as the provider reported them. */
  public metricOutputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('OutputTokens', props);
  }

  /** US dollars, where the model's price is known. */
  public metricCost(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('Usd', props);
  }

  private metric(metricName: MetricName, props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    const dimensionsMap = { Job: metricsName(this._spec.name) };
    return new cloudwatch.Metric({
      namespace: METRICS_NAMESPACE,
      metricName,
      dimensionsMap,
      statistic: cloudwatch.Stats.SUM,
      ...props,
    }).attachTo(this);
  }

  private on(detailType: string, id: string, options: events.OnEventOptions): events.Rule {
    const rule = new events.Rule(this, id, options);
    rule.addEventPattern({
      source: [EVENT_SOURCE],
      detailType: [detailType],
      resources: [this.stateMachine.stateMachineArn],
    });
    rule.addTarget(options.target);
    return rule;
  }
}

import { Duration } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import * as events from 'aws-cdk-lib/aws-events';
import type * as glue from 'aws-cdk-lib/aws-glue';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import * as tasks from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct, type IConstruct } from 'constructs';
import { EVENT_TYPES } from '../core/contracts/job';
import type { MetricName } from '../core/contracts/metrics';
import { checkVariableNames } from '../core/contracts/variables';
import { JOB_KEYS } from '../core/storage/layout';
import type { GlueTableOptions } from './glue-table';
import type { IResultsSource } from './job-input';
import { allow, grantPrefix } from './private/grants';
import { definitionOf } from './private/job/definition';
import { eventsOf, memberName } from './private/job/events';
import { glueTableOf } from './private/job/glue-table';
import { metricOf } from './private/job/metrics';
import { executionsOf } from './private/job/state-machine';
import { withConstructPath } from './private/validation';

/** What one run is given. In a task, values may be JSONPath, such as `JsonPath.stringAt('$.text')`. */
export interface RunOptions {
  /**
   * Values for the placeholders in the job's templates.
   * @default - the job's own `variables`
   */
  readonly variables?: Record<string, any>;

  /**
   * Another object or prefix under the dataset's prefix, as a key or an s3:// address.
   * @default - the dataset's own key
   */
  readonly key?: string;
}

/** A job, whether this app declares it or imports it. */
export interface ICompletionJob extends IConstruct, IResultsSource {
  /** The job's `name`, or else its construct path, as its events and metrics give it. */
  readonly jobName: string;
  /** An execution of this is a run. */
  readonly stateMachine: sfn.IStateMachine;
  /** Whether the state machine is a group's. An execution's input must then have the field `job`, set to `jobName`. */
  readonly inGroup: boolean;
  /** The s3:// address of the results, partitioned by `day` and `run`. */
  readonly resultsAddress: string;
  /**
   * What the job asks, against which synth checks its users. The form is private to this library.
   * An imported job has none, so a mistake shows only when it runs.
   */
  readonly definition?: Record<string, any>;

  /** A task for your own state machine that runs the job and waits. Its result has the run's summary under `Output`. */
  runTask(scope: Construct, id: string, options?: RunOptions): tasks.StepFunctionsStartExecution;

  /** A rule for each run that succeeds. The event's detail is the run's summary. */
  onSucceeded(id: string, options?: events.OnEventOptions): events.Rule;

  /** A rule for each run that fails, is rejected by its gate, runs out of budget or is stopped. */
  onFailed(id: string, options?: events.OnEventOptions): events.Rule;

  /** Allows starting runs, and seeing how they end. In a group, that holds for all of its jobs. */
  grantStart(grantee: iam.IGrantable): iam.Grant;

  /** Runs that succeeded, or that an advisory gate or a waiver let through. */
  metricSucceededRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Runs that failed, were rejected, ran out of budget or were stopped. */
  metricFailedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Read hourly: 1 while a scheduled run is overdue, else 0. */
  metricMissedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Rows that the model answered. Reused answers do not count. */
  metricAnsweredRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Rows that were sent and got no answer. */
  metricFailedRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Rows that a fallback answered. Alarm on this to notice that the first choice is down or retired. */
  metricFallbackAnswers(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Calls that the provider refused for its quota. They are sent again. */
  metricThrottledCalls(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Input tokens, as the provider reported them. */
  metricInputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** Output tokens, as the provider reported them. */
  metricOutputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric;

  /** US dollars, where the model's price is known. */
  metricCost(props?: cloudwatch.MetricOptions): cloudwatch.Metric;
}

/** What a declared job and an imported one have in common. */
export abstract class CompletionJobBase extends Construct implements ICompletionJob {
  public abstract readonly jobName: string;
  public abstract readonly stateMachine: sfn.IStateMachine;
  public abstract readonly inGroup: boolean;
  public abstract readonly bucket: s3.IBucket;
  public abstract readonly prefix: string;
  public abstract readonly definition?: Record<string, any>;

  public get resultsAddress(): string {
    return this.bucket.s3UrlForObject(this.prefix + JOB_KEYS.results);
  }

  public runTask(scope: Construct, id: string, options: RunOptions = {}): tasks.StepFunctionsStartExecution {
    const { variables = {}, key } = options;
    const spec = definitionOf(this)?.spec;
    if (spec) withConstructPath(this, () => checkVariableNames(spec, Object.keys(variables), 'in variables'));
    return new tasks.StepFunctionsStartExecution(scope, id, {
      stateMachine: this.stateMachine,
      integrationPattern: sfn.IntegrationPattern.RUN_JOB,
      associateWithParent: true,
      input: sfn.TaskInput.fromObject({ job: memberName(this), variables, key }),
    });
  }

  /** Declares a typed table over the results of all runs, partitioned by `day`, which Athena reads with no crawler. */
  public addGlueTable(options: GlueTableOptions): glue.CfnTable {
    return withConstructPath(this, () => glueTableOf(this, options));
  }

  public onSucceeded(id: string, options: events.OnEventOptions = {}): events.Rule {
    return this.on(EVENT_TYPES.succeeded, id, options);
  }

  public onFailed(id: string, options: events.OnEventOptions = {}): events.Rule {
    return this.on(EVENT_TYPES.failed, id, options);
  }

  public grantStart(grantee: iam.IGrantable): iam.Grant {
    const follow = allow(grantee, ['states:DescribeExecution'], [executionsOf(this.stateMachine)]);
    return allow(grantee, ['states:StartExecution'], [this.stateMachine.stateMachineArn]).combine(follow);
  }

  public grantReadResults(grantee: iam.IGrantable): iam.Grant {
    const read = (key: string): iam.Grant => grantPrefix(grantee, this.bucket, this.prefix + key, ['s3:GetObject']);
    return read(JOB_KEYS.latest).combine(read(JOB_KEYS.reports)).combine(read(JOB_KEYS.results));
  }

  public metricSucceededRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('SucceededRuns', props);
  }

  public metricFailedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    // The state machine's own count also has the runs that could not report, but it cannot tell a group's jobs apart.
    return this.inGroup ? this.metric('FailedRuns', props) : this.stateMachine.metricFailed(props);
  }

  public metricMissedRuns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('MissedRuns', { statistic: cloudwatch.Stats.MAXIMUM, period: Duration.hours(1), ...props });
  }

  public metricAnsweredRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('AnsweredRows', props);
  }

  public metricFailedRows(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('FailedRows', props);
  }

  public metricFallbackAnswers(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('FallbackAnswers', props);
  }

  public metricThrottledCalls(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('ThrottledCalls', props);
  }

  public metricInputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('InputTokens', props);
  }

  public metricOutputTokens(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('OutputTokens', props);
  }

  public metricCost(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return this.metric('Usd', props);
  }

  private metric(name: MetricName, props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return metricOf(this, { Job: this.jobName }, name, props);
  }

  private on(detailType: string, id: string, options: events.OnEventOptions): events.Rule {
    const rule = new events.Rule(this, id, options);
    rule.addEventPattern(eventsOf(this, detailType));
    rule.addTarget(options.target);
    return rule;
  }
}

import type { Duration } from 'aws-cdk-lib';
import type * as scheduler from 'aws-cdk-lib/aws-scheduler';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { Budget, ModelPrice, Tolerance } from './budget';
import type { CompletionOptions } from './chat-completion';
import type { ICompletionJob } from './completion-job-base';
import type { Dataset } from './dataset';
import type { Delivery } from './delivery';
import type { InfrastructureOptions } from './infrastructure-options';
import type { JobGroup } from './job-group';
import type { JobInput } from './job-input';
import type { Savings } from './savings';

/** The form of a job's results. */
export enum ResultFormat {
  /** JSON Lines with the answer's fields typed, for the next program or Athena. */
  FLAT = 'flat',
  /** JSON Lines in OpenAI's Batch output format, with each whole reply. */
  OPENAI = 'openai',
  /** CSV that is safe to open in a spreadsheet. */
  CSV = 'csv',
  /** The columns of `FLAT` in Parquet, typed by the answer's schema and the input. */
  PARQUET = 'parquet',
  /** `FLAT`, compressed with gzip. */
  FLAT_GZ = 'flat.gz',
  /** `OPENAI`, compressed with gzip. */
  OPENAI_GZ = 'openai.gz',
  /** `CSV`, compressed with gzip. */
  CSV_GZ = 'csv.gz',
}

/** Rate limits for a whole run. The job finds the provider's limits by itself; set these to leave quota for others. */
export interface RateLimits {
  /**
   * The most calls to start in a minute.
   * @default - as many as the provider takes
   */
  readonly requestsPerMinute?: number;
  /**
   * The most tokens to use in a minute.
   * @default - as many as the provider takes
   */
  readonly tokensPerMinute?: number;
  /**
   * The most calls in flight.
   * @default - as many calls at once as the provider takes
   */
  readonly concurrency?: number;
}

/** How a job uses its endpoint's Batch API. */
export interface BatchApiOptions {
  /**
   * How long after its start a run should be done. Batches that are still open shortly before are cancelled,
   * and their remaining rows are sent live, at the full price. At most a week.
   * @default - none; rows that expire go into another batch
   */
  readonly deadline?: Duration;

  /**
   * How long before the deadline to cancel. Allow ten minutes for that, and the time that live calls would take.
   * @default - a quarter of the deadline, and at least 15 minutes
   */
  readonly liveTime?: Duration;

  /**
   * The most rows in one batch, where your quota differs from the usual one.
   * @default - 100,000 on Azure, and 50,000 elsewhere
   */
  readonly maxRows?: number;

  /**
   * On Azure, the Global or Data Zone Batch deployment. A deadline needs it, beside the endpoint's live one.
   * @default - the endpoint's deployment, or else `Model`
   */
  readonly deployment?: string;
}

/** What a job asks about: its rows, and the variables in its templates. */
export interface JobRowOptions {
  /**
   * The rows to ask about. A job with a dataset must state a `budget`.
   * @default - each run asks once, afresh
   */
  readonly dataset?: Dataset;

  /**
   * The column that names each row in the results. Its values must be unique. Set it to `''` to number the rows.
   * @default - the column `id` where there is one; otherwise the row's number, or a document's path
   */
  readonly idColumn?: string;

  /**
   * Template variables, with the values that they have unless a run is given others.
   * @default - only `scheduled_time`
   */
  readonly variables?: Record<string, string>;

  /**
   * Variables that each run must be given. Name them here, or they are taken for a dataset's columns.
   * @default - with no dataset, every placeholder that nothing else fills
   */
  readonly requiredVariables?: string[];

  /**
   * Template variables that are read when a run starts.
   * @default - none
   */
  readonly inputs?: Record<string, JobInput>;

  /**
   * Whether rows with identical requests share one answer, as they always do at a temperature of 0.
   * @default false
   */
  readonly dedupe?: boolean;
}

/** What a job may spend, and how that is counted. */
export interface JobSpendOptions {
  /**
   * The most that a run and its resumes may spend.
   * @default - no limit, for a job with no dataset
   */
  readonly budget?: Budget;

  /**
   * The most that all runs may spend in a calendar month, in UTC.
   * @default - no limit
   */
  readonly monthlyBudget?: Budget;

  /**
   * What the model costs in live calls. The Batch API is counted at half of this. A fallback has its own.
   * @default - its list price, where one is published
   */
  readonly price?: ModelPrice;

  /**
   * The most input tokens that a request with an image, audio, a file or a web search can take. A budget needs it for those.
   * @default - none
   */
  readonly maxInputTokens?: number;

  /**
   * Send the rows through the Batch API of OpenAI, Azure or Bedrock, which answers within a day at half price.
   * `{}` turns it on.
   * @default - live calls
   */
  readonly batchApi?: BatchApiOptions;

  /**
   * Cheap ways to ask the dataset's rows, which each run takes as far as a sample proves them.
   * @default - every row is asked plainly
   */
  readonly savings?: Savings;
}

/** What starts a job. */
export interface JobTriggerOptions {
  /**
   * When to run. A rate schedule first runs after one interval.
   * @default - on no schedule
   */
  readonly schedule?: scheduler.ScheduleExpression;

  /**
   * Run on each object that lands under the dataset's prefix. This turns on the bucket's EventBridge notifications.
   * @default false
   */
  readonly runOnUpload?: boolean;

  /**
   * Run after each successful deploy that changed what the job asks.
   * @default false
   */
  readonly runOnDeploy?: boolean;

  /**
   * Run after each run of this other job that succeeds.
   * @default - after no other job
   */
  readonly runAfter?: ICompletionJob;

  /**
   * Set to false to pause all of these triggers. The job can still be started.
   * @default true
   */
  readonly enabled?: boolean;
}

/** How fast a job calls its model. */
export interface JobCallOptions {
  /**
   * How many workers share the rows, the quota and the budget, from 1 to 32. One keeps 850 calls in flight.
   * @default 1
   */
  readonly lanes?: number;

  /**
   * Rate limits, to leave some of the quota for others.
   * @default - none
   */
  readonly limits?: RateLimits;

  /**
   * How long one call may take. At most 10 minutes.
   * @default Duration.minutes(5)
   */
  readonly timeout?: Duration;
}

/** When a run fails, and what becomes of its failed rows. */
export interface JobFailureOptions {
  /**
   * How many rows may be unreadable or fail.
   * @default - none
   */
  readonly tolerance?: Tolerance;

  /**
   * The share of rows, from 0 to 1, that must meet `expect`. A row with no answer does not.
   * @default 1
   */
  readonly passRate?: number;

  /**
   * Whether to send a row again that failed for its own reasons in two earlier runs. Otherwise it counts as failed
   * until its request changes.
   * @default false
   */
  readonly retryFailed?: boolean;
}

/** What a job's results hold, where they go, and how long they are kept. */
export interface JobResultOptions {
  /**
   * Input columns to repeat in the results, or `['*']` for all.
   * @default - none
   */
  readonly carry?: string[];

  /**
   * The form of the result files.
   * @default ResultFormat.FLAT
   */
  readonly resultFormat?: ResultFormat;

  /**
   * Where each answer is sent, once the run has ended.
   * @default - nowhere but its results
   */
  readonly deliverTo?: Delivery[];

  /**
   * Whether a run's HTML report shows prompts and answers.
   * @default false
   */
  readonly reportShowsText?: boolean;

  /**
   * How far back to look for answers to reuse. The last complete run counts too, if it is one of the last 30.
   * @default Duration.days(7)
   */
  readonly reuseWindow?: Duration;

  /**
   * Removes each run, with its results, this long after its oldest answer arrived. Answers are then reused
   * for half this time. At least a day.
   * @default - results and answers are kept
   */
  readonly retention?: Duration;
}

/** How a job is watched. */
export interface JobMonitoringOptions {
  /**
   * Whether to alarm on a failed run, and on a scheduled run that never came.
   * @default true
   */
  readonly alarms?: boolean;

  /**
   * A topic to notify when an alarm fires.
   * @default - the group's, or else nobody
   */
  readonly alarmTopic?: sns.ITopic;

  /**
   * Whether to add a CloudWatch dashboard of runs, rows, failures, throttling, tokens and dollars.
   * A job in a group is on the group's dashboard instead.
   * @default false
   */
  readonly dashboard?: boolean;
}

/** Properties of a `CompletionJob`. Text in `properties` is a template over a row's columns and the run's variables. */
export interface CompletionJobProps
  extends CompletionOptions,
    JobRowOptions,
    JobSpendOptions,
    JobTriggerOptions,
    JobCallOptions,
    JobFailureOptions,
    JobResultOptions,
    JobMonitoringOptions,
    InfrastructureOptions {
  /**
   * A group in the same stack, whose resources and monthly budget the job shares. Of the infrastructure options,
   * the job may then set only `bucket`, with its `encryptionKey`.
   * @default - the job has resources of its own
   */
  readonly group?: JobGroup;
}

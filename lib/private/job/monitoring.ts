import { Annotations, Aspects, Aws, Duration, Stack } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as logs from 'aws-cdk-lib/aws-logs';
import * as sns from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { MetricName } from '../../../core/contracts/metrics';
import { UserError } from '../../../core/errors';

type MetricSource = (name: MetricName, props?: cloudwatch.MetricOptions) => cloudwatch.Metric;

type MonitoredJob = Construct & Record<'metricFailedRuns' | 'metricMissedRuns', () => cloudwatch.Metric>;

export function addAlarms(job: MonitoredJob, isScheduled: boolean, alarmTopic?: sns.ITopic): cloudwatch.Alarm[] {
  const alarms = [
    job.metricFailedRuns().createAlarm(job, 'FailedAlarm', {
      alarmDescription: `A run of ${job.node.path} failed; "cdk-chat-completions status" shows why`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
    }),
  ];
  if (isScheduled) {
    alarms.push(
      job.metricMissedRuns().createAlarm(job, 'MissedAlarm', {
        alarmDescription: `A scheduled run of ${job.node.path} never came`,
        threshold: 1,
        // Two periods, since an hourly reading can fall just outside one.
        evaluationPeriods: 2,
        treatMissingData: cloudwatch.TreatMissingData.BREACHING,
      }),
    );
  }
  if (alarmTopic) notify(alarmTopic, alarms);
  else if (isScheduled) warnIfSilent(job, alarms);
  return alarms;
}

/** A grouped job reports its own failures, which it cannot do while its function or its bucket is broken. */
export function addErrorsAlarm(group: Construct, worker: lambda.IFunction, topic?: sns.ITopic): cloudwatch.Alarm {
  const alarm = worker.metricErrors().createAlarm(group, 'ErrorsAlarm', {
    alarmDescription: `The function of ${group.node.path} keeps failing, so its jobs may fail unreported; its logs show why`,
    // A step that fails for good is tried seven times, within two periods.
    threshold: 4,
    evaluationPeriods: 1,
    treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
  });
  if (topic) notify(topic, [alarm]);
  return alarm;
}

/** An aspect, as the app may still add actions of its own to `job.alarms`. */
function warnIfSilent(job: Construct, alarms: cloudwatch.Alarm[]): void {
  const actionsOf = ({ node }: cloudwatch.Alarm): string[] =>
    Stack.of(job).resolve((node.defaultChild as cloudwatch.CfnAlarm).alarmActions);
  Aspects.of(job).add({
    visit(node) {
      if (node !== job || alarms.some((alarm) => actionsOf(alarm)?.length)) return;
      Annotations.of(job).addWarningV2(
        'cdk-chat-completions:silentAlarms',
        'The job runs on a schedule, and its alarms tell nobody; set alarmTopic, or add an action to its alarms',
      );
    },
  });
}

function notify(topic: sns.ITopic, alarms: cloudwatch.Alarm[]): void {
  const key = topic.masterKey as Partial<kms.IAlias> | undefined;
  if (`${key?.aliasName} ${key?.keyArn}`.includes('alias/aws/sns')) {
    throw new UserError(
      'alarmTopic is encrypted under alias/aws/sns, which CloudWatch may not use, so no alarm would arrive; give the topic a key of your own, or none',
    );
  }
  for (const alarm of alarms) alarm.addAlarmAction(new SnsAction(topic));
  // SnsAction leaves the topic's key and policy out, and CloudWatch then drops the message silently.
  topic.masterKey?.addToResourcePolicy(allowCloudWatch(['kms:Decrypt', 'kms:GenerateDataKey*'], '*'));
  Aspects.of(topic).add({
    visit(node) {
      // A topic without a policy has SNS's default, which allows CloudWatch and which adding one would replace.
      if (node instanceof sns.TopicPolicy) topic.addToResourcePolicy(allowCloudWatch(['sns:Publish'], topic.topicArn));
    },
  });
}

function allowCloudWatch(actions: string[], resource: string): iam.PolicyStatement {
  return new iam.PolicyStatement({
    principals: [new iam.ServicePrincipal('cloudwatch.amazonaws.com')],
    actions,
    resources: [resource],
    conditions: { StringEqualsIfExists: { 'aws:SourceAccount': Aws.ACCOUNT_ID } },
  });
}

/** A row for each job. A query keeps the dashboard the same size however many there are. */
export function widgetOfJobs({ logGroupName }: logs.ILogGroup): cloudwatch.IWidget {
  const sums =
    'sum(SucceededRuns) as succeeded, sum(FailedRuns) as failed, sum(AnsweredRows) as rows, sum(Usd) as dollars';
  return new cloudwatch.LogQueryWidget({
    title: 'Jobs',
    logGroupNames: [logGroupName],
    queryLines: ['filter ispresent(Job)', `stats ${sums} by Job`, 'sort dollars desc'],
    width: 24,
    height: 12,
  });
}

export function addDashboard(scope: Construct, metric: MetricSource): cloudwatch.Dashboard {
  const { Color, GraphWidget, SingleValueWidget } = cloudwatch;
  const graph = (title: string, left: cloudwatch.IMetric[]): cloudwatch.GraphWidget =>
    new GraphWidget({ title, left, width: 8, leftYAxis: { min: 0, showUnits: false } });
  const runs = [
    metric('SucceededRuns', { label: 'Runs succeeded', color: Color.GREEN }),
    metric('FailedRuns', { label: 'Runs failed', color: Color.RED }),
  ];
  const rows = metric('AnsweredRows', { label: 'Rows answered' });
  const dollars = metric('Usd', { label: 'Dollars' });
  return new cloudwatch.Dashboard(scope, 'Dashboard', {
    defaultInterval: Duration.days(7),
    widgets: [
      [
        new SingleValueWidget({
          title: scope.node.path,
          metrics: [...runs, rows, dollars],
          setPeriodToTimeRange: true,
          width: 24,
        }),
      ],
      [
        graph('Runs', runs),
        graph('Rows', [rows, metric('FallbackAnswers', { label: 'Answered by a fallback', color: Color.ORANGE })]),
        graph('Failures', [metric('FailedRows', { label: 'Rows failed', color: Color.RED })]),
      ],
      [
        graph('Throttling', [metric('ThrottledCalls', { label: 'Calls refused', color: Color.ORANGE })]),
        graph('Tokens', [metric('InputTokens', { label: 'Input' }), metric('OutputTokens', { label: 'Output' })]),
        graph('Dollars', [dollars]),
      ],
    ],
  });
}

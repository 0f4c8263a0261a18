export const METRICS_NAMESPACE = 'ChatCompletions';

/** A job's metrics have the dimension `Job`, and their sums for its group `Group`. Deploy-time completions share `Stack`. */
export type MetricName =
  | 'SucceededRuns'
  | 'FailedRuns'
  | 'AnsweredRows'
  | 'FailedRows'
  | 'FallbackAnswers'
  | 'StandIns'
  | 'ThrottledCalls'
  | 'InputTokens'
  | 'OutputTokens'
  | 'Usd'
  | 'MissedRuns';

/** CloudWatch takes only ASCII in a dimension. */
export function metricsName(name: string): string {
  return name.replace(/[^ -~]/g, '_').slice(-255);
}

export const METRICS_NAMESPACE = 'ChatCompletions';

/** A job's metrics have the dimension `Job`, and a stack's deploy-time completions share the dimension `Stack`. */
export type MetricName =
  | 'SucceededRuns'
  | 'AnsweredRows'
  | 'FailedRows'
  | 'FallbackAnswers'
  | 'ThrottledCalls'
  | 'InputTokens'
  | 'OutputTokens'
  | 'Usd'
  | 'MissedRuns';

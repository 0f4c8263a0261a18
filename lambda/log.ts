import { METRICS_NAMESPACE, type MetricName } from '../core/contracts/metrics';

/** One JSON line. Never pass it a prompt, an answer, a provider's message or an event. */
export function log(fields: Record<string, unknown>): void {
  // `console.log` would add a prefix that keeps CloudWatch from reading embedded metrics.
  process.stdout.write(`${JSON.stringify(fields)}\n`);
}

/** Publishes metrics under each dimension in CloudWatch's embedded format, which needs no API call and no rights. */
export function emitMetrics(dimensions: Record<string, string>, values: Partial<Record<MetricName, number>>): void {
  const Metrics = Object.entries(values).flatMap(([Name, value]) => (value === undefined ? [] : [{ Name }]));
  const directive = {
    Namespace: METRICS_NAMESPACE,
    Dimensions: Object.keys(dimensions).map((name) => [name]),
    Metrics,
  };
  log({ _aws: { Timestamp: Date.now(), CloudWatchMetrics: [directive] }, ...dimensions, ...values });
}

import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type { IConstruct } from 'constructs';
import { METRICS_NAMESPACE, type MetricName } from '../../../core/contracts/metrics';

export function metricOf(
  owner: IConstruct,
  dimensionsMap: cloudwatch.DimensionsMap,
  metricName: MetricName,
  props?: cloudwatch.MetricOptions,
): cloudwatch.Metric {
  const metric = { namespace: METRICS_NAMESPACE, metricName, dimensionsMap, statistic: cloudwatch.Stats.SUM };
  return new cloudwatch.Metric({ ...metric, ...props }).attachTo(owner);
}

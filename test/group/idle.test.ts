import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { useGroup } from './support';

const group = useGroup();
const { world } = group;

test("an idle hour takes no more S3 requests than the manual's costs count", async () => {
  const schedule = ScheduleExpression.cron({ minute: '0', hour: '2' });
  await group.deploy({ A: { schedule }, B: { schedule }, C: { schedule } });
  const requests: string[] = [];
  world.cloud.aws.intercept = ({ method }) => void requests.push(method);
  await world.cloud.services.fireRateRules();
  expect(new Set(requests)).toEqual(new Set(['GET']));
  expect(requests.length).toBeLessThanOrEqual(3 + 3 * 6);
});

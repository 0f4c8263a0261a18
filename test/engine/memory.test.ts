import { numbered } from '../support/batch';
import { after, answers, settle, useEngine } from './support';

const engine = useEngine();

test.each([
  [850, 32],
  [212, 8],
])('a host that allows %d calls keeps %d requests of 2 MB in flight', async (maxInFlight, expected) => {
  let [inFlight, most] = [0, 0];
  engine.reply = async () => {
    most = Math.max(most, ++inFlight);
    await after(30_000);
    inFlight--;
    return answers('Fine');
  };
  const properties = { Messages: [{ role: 'user', content: `{{ text }}${'x'.repeat(2 ** 21)}` }] };
  const run = engine.newRun({ properties, limits: { concurrency: 100 } });
  await settle(engine.drive(run, () => engine.ports(numbered(34), { maxInFlight })));
  expect(most).toBe(expected);
});

import { recorded } from '../support/cloud/recording';
import { scratchFolder } from '../support/scratch';
import { canJudge, simulate } from './support/iam-simulator';
import { execute } from './support/processes';
import { nodeTool } from './support/tools';

const RECORDING_MS = 30 * 60_000;
let calls: any[];
let machines: any[];

// An `npm test` that was given RECORDED_CALLS has done this already.
async function recordEndToEndTests() {
  const folder = scratchFolder();
  const onFakeCloud = ['jest', '--findRelatedTests', 'test/support/cloud/cloud.ts'];
  const { status, stderr } = await execute('npx', onFakeCloud, { RECORDED_CALLS: folder });
  if (status !== 0) throw new Error(`The end-to-end tests fail, so their calls are incomplete:\n${stderr}`);
  return folder;
}

beforeAll(async () => {
  const folder = process.env.RECORDED_CALLS ?? (await recordEndToEndTests());
  [calls, machines] = [recorded(folder, 'call'), recorded(folder, 'machine')];
}, RECORDING_MS);

describe('iam-simulate, given the calls of the end-to-end tests and the synthesized policies', () => {
  test('allows each call that the fake cloud allowed, and denies each that it denied', async () => {
    const disagreements = new Map<string, string>();
    for (const call of calls.filter(canJudge)) {
      const verdict = await simulate(call);
      const finding = `${call.action}: we say ${call.allowed}, it says ${verdict}`;
      if (verdict !== call.allowed) disagreements.set(finding, `${call.role} on ${call.resource}, in "${call.test}"`);
    }
    expect(Object.fromEntries(disagreements)).toEqual({});
  });

  test('sees calls to every service that the handlers use', () => {
    const services = new Set(calls.filter(canJudge).map(({ action }) => action.split(':')[0]));
    const used =
      'bedrock cloudformation codepipeline events iam kms lambda logs s3 secretsmanager sns sqs ssm states sts';
    expect(used.split(' ').filter((service) => !services.has(service))).toEqual([]);
  });

  test('denies a mistake that is planted: a test of one value on a key that holds several', async () => {
    const call = calls.find(({ action }) => action === 'events:PutEvents');
    const under = (operator) => {
      const Condition = { [operator]: { 'events:source': call.context['events:source'] } };
      return simulate({ ...call, statements: [{ Effect: 'Allow', Action: call.action, Resource: '*', Condition }] });
    };
    expect([await under('StringEquals'), await under('ForAllValues:StringEquals')]).toEqual([false, true]);
  });
});

describe('asl-validator', () => {
  const findings = (definition) => nodeTool('asl-validator')(definition).errors;

  test('finds nothing in the state machines that the end-to-end tests deploy', () => {
    expect(machines.length).toBeGreaterThan(0);
    expect(machines.flatMap(({ definition }) => findings(definition))).toEqual([]);
  });

  test('finds a mistake that is planted', () => {
    const { definition } = machines.find((machine) => machine.definition.States.Lanes);
    expect(findings(JSON.parse(JSON.stringify(definition).replace('ItemsPath', 'ItemPath')))).not.toEqual([]);
  });
});

import { ModelEndpoint } from 'cdk-chat-completions';
import { allows } from '../support/cloud/iam';
import { asking } from '../support/world';
import { DIALECTS, useEndpoints } from './support';

const world = useEndpoints();
const [OWN, OTHER] = ['123456789012', '210987654321'];

test.each([
  ['g1', OWN],
  [`arn:aws:bedrock:us-east-1:${OTHER}:guardrail/g1`, OTHER],
])("the guardrail %s may be applied through its account's profile in any Region", async (id, account) => {
  world.model.reply(DIALECTS.converse.says('Hello'));
  const endpoint = ModelEndpoint.bedrock({ baseUrl: world.origin, guardrail: { id, version: '1' } });
  await world.deploy({ endpoint, properties: asking('Hi', { Model: 'amazon.nova-micro-v1:0' }) });

  const [[role, statements]] = world.cloud.aws.roles;
  const mayApply = (name) => {
    const [action, resource] = ['bedrock:ApplyGuardrail', `arn:aws:bedrock:${name}`];
    const isAllowed = allows(statements, action, resource);
    // Another account's guardrail also needs a policy of its own.
    if (account === OWN) world.cloud.aws.caller(role).note(action, resource, {}, isAllowed);
    return isAllowed;
  };
  const wanted = [
    `us-east-1:${account}:guardrail/g1`,
    `us-east-1:${account}:guardrail-profile/us.guardrail.v1:0`,
    `us-west-2:${account}:guardrail-profile/us.guardrail.v1:0`,
  ];
  expect([...wanted, `us-east-1:${account}:guardrail/g2`].filter(mayApply)).toEqual(wanted);
});

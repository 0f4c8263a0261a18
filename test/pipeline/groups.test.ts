import { Stack } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { CompletionJob, JobGroup } from 'cdk-chat-completions';
import { asking, newStack } from '../support/world';
import { addPipeline, usePipelines } from './support';

const pipelines = usePipelines();
const { world } = pipelines;
const variables = { variables: { diff: 'a change' } };

function groupedJob(stack) {
  const group = new JobGroup(stack, 'Llm');
  new CompletionJob(stack, 'Other', { group, endpoint: world.endpoint(stack), properties: asking('Wrong') });
  return pipelines.addJob(stack, 'Review {{ diff }}', { group });
}

test.each(['the same', 'another'])("an action runs a group's job in %s stack", async (place) => {
  const stack = newStack();
  const delivery = place === 'another' ? new Stack(stack.node.root, 'Delivery') : stack;
  addPipeline(delivery, groupedJob(stack), variables);
  await pipelines.deployStacks(...new Set([stack, delivery]));
  expect(await pipelines.run()).toMatchObject({ status: 'Succeeded' });
  expect(pipelines.asked()).toEqual(['Review a change']);
});

test('an action in another app runs an imported job', async () => {
  const stack = newStack();
  groupedJob(stack);
  const { outputs } = await world.cloud.deploy(stack);
  const other = newStack('Delivery');
  const job = CompletionJob.fromAttributes(other, 'Job', {
    name: 'Shop/Job',
    stateMachineArn: outputs.LlmStateMachine,
    bucket: Bucket.fromBucketName(other, 'Answers', outputs.LlmJobs.split('/')[2]),
    inGroup: true,
  });
  addPipeline(other, job, variables);
  await pipelines.deployStacks(other);
  expect(await pipelines.run()).toMatchObject({ status: 'Succeeded' });
  expect(pipelines.asked()).toEqual(['Review a change']);
});

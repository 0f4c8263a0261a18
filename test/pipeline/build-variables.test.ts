import { Template } from 'aws-cdk-lib/assertions';
import { PipelineProject } from 'aws-cdk-lib/aws-codebuild';
import type { Pipeline } from 'aws-cdk-lib/aws-codepipeline';
import { CodeBuildAction } from 'aws-cdk-lib/aws-codepipeline-actions';
import { CodePipeline, CodePipelineSource, ShellStep } from 'aws-cdk-lib/pipelines';
import { CompletionJob, CompletionStep, ModelEndpoint } from 'cdk-chat-completions';
import { asking, newStack } from '../support/world';
import { addPipeline, CONNECTION } from './support';

const schema = {
  type: 'object',
  properties: {
    reason: { type: 'string' },
    size: { enum: ['5"', '6"'] },
    safe: { type: 'boolean' },
    risks: { type: 'array', items: { type: 'object', properties: { level: { $ref: '#/$defs/level' } } } },
  },
  $defs: { level: { enum: ['low', 'high'] } },
};
const addJob = (stack) =>
  new CompletionJob(stack, 'Job', {
    endpoint: ModelEndpoint.openAiCompatible({ baseUrl: 'https://model.example/v1' }),
    properties: asking('Hi', { ResponseFormat: { type: 'json_schema', json_schema: { name: 'a', schema } } }),
  });

function synthBuild(read) {
  const stack = newStack();
  const review = addPipeline(stack, addJob(stack), { variablesNamespace: undefined });
  const { stages } = stack.node.findChild('Pipeline') as Pipeline;
  const build = new CodeBuildAction({
    actionName: 'Build',
    runOrder: 2,
    input: stages[0].actions[0].actionProperties.outputs?.[0] as never,
    project: new PipelineProject(stack, 'Project'),
    environmentVariables: { ANSWER: { value: read(review) } },
  });
  stages[1].addAction(build);
  return JSON.stringify(Template.fromStack(stack));
}

test.each([
  ['Content', (review) => review.content],
  ['Field-reason', (review) => `Why: ${review.field('reason')}`],
  ['Field-size', (review) => review.field('size')],
  ['Field-risks', (review) => review.field('risks')],
])("synth refuses %s in a build's environment, and shows the artifact way", (variable, read) => {
  expect(() => synthBuild(read)).toThrow(new RegExp(`Build gets the model's free text ${variable} .*answer.txt`));
});

test('a build may read the status, and fields that cannot hold a quote', () => {
  const read = (review) => [review.status, review.field('safe'), review.field('risks[0].level')].join();
  expect(synthBuild(read)).toContain('.Field-safe}');
});

test("synth refuses free text in a step's env", () => {
  const stack = newStack();
  const input = CodePipelineSource.connection('shop/shop', 'main', { connectionArn: CONNECTION });
  const pipeline = new CodePipeline(stack, 'Pipeline', { synth: new ShellStep('Synth', { input, commands: ['x'] }) });
  const review = new CompletionStep('Review', { job: addJob(stack) });
  const post = new ShellStep('Post', { commands: ['x'], env: { WHY: review.field('reason') } });
  pipeline.addWave('Check', { post: [review, post] });
  expect(() => Template.fromStack(stack)).toThrow("Post gets the model's free text Field-reason");
});

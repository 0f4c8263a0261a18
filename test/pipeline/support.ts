import { buffer, text } from 'node:stream/consumers';
import { Artifact, Pipeline } from 'aws-cdk-lib/aws-codepipeline';
import { CodeStarConnectionsSourceAction } from 'aws-cdk-lib/aws-codepipeline-actions';
import { Budget, CompletionAction, CompletionJob, Dataset, Expectation } from 'cdk-chat-completions';
import { fromBufferPromise } from 'yauzl';
import { ZipFile } from 'yazl';
import { echo, promptOf } from '../support/batch';
import { ARTIFACT_SECRET } from '../support/cloud/fake-codepipeline';
import { says } from '../support/fake-model';
import { asking, newStack, useWorld } from '../support/world';

export const CONNECTION = 'arn:aws:codeconnections:us-east-1:123456789012:connection/1';
export const withRows = { dataset: Dataset.fromPipeline(), budget: Budget.unlimited() };
export const gate = { expect: [Expectation.fieldEquals('safe', true)] };
export const verdict = (safe, reason = 'It drops a column') => says(JSON.stringify({ safe, reason }));

export function zipOf(files, options = {}) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries<any>(files)) zip.addBuffer(Buffer.from(content), name, options[name]);
  zip.end();
  return buffer(zip.outputStream);
}

async function unzip(bytes) {
  const zip = await fromBufferPromise(bytes);
  const files = {};
  for await (const entry of zip.eachEntry()) files[entry.fileName] = await text(await zip.openReadStreamPromise(entry));
  return files as any;
}

/** A pipeline of a source and the action `Review`. `props` may be a function of `{ code, commit, stack }`. */
export function addPipeline(stack, job, props: any = {}, pipelineProps = {}) {
  const code = new Artifact('Code');
  const source = new CodeStarConnectionsSourceAction({
    actionName: 'Source',
    connectionArn: CONNECTION,
    owner: 'shop',
    repo: 'shop',
    output: code,
    variablesNamespace: 'Source',
  });
  const own = typeof props === 'function' ? props({ code, commit: source.variables, stack }) : props;
  const action = new CompletionAction({ actionName: 'Review', job, variablesNamespace: 'Review', ...own });
  const stages = [
    { stageName: 'Source', actions: [source] },
    { stageName: 'Check', actions: [action] },
  ];
  new Pipeline(stack, 'Pipeline', { stages, ...pipelineProps });
  return action;
}

/** A world with helpers for a pipeline. After each test it checks what must hold for every event. */
export function usePipelines() {
  const world = useWorld();
  const pipelines = {
    world,
    addJob: (stack, prompt, props = {}) =>
      new CompletionJob(stack, 'Job', { endpoint: world.endpoint(stack), properties: asking(prompt), ...props }),

    async deployStacks(...stacks) {
      for (const stack of stacks) expect((await world.cloud.deploy(stack)).reason).toBeUndefined();
    },
    async deploy(prompt, { job = {}, action = {}, pipeline = {}, use = () => {} }: any = {}) {
      const stack = newStack();
      use(addPipeline(stack, pipelines.addJob(stack, prompt, job), action, pipeline), stack);
      await pipelines.deployStacks(stack);
    },
    async artifact(files, name = 'Code') {
      const bytes = Buffer.isBuffer(files) ? files : await zipOf(files);
      world.cloud.aws.s3.put(world.cloud.codePipeline.addressOf(name), bytes);
    },
    output: (name) => unzip(world.cloud.aws.s3.objects.get(world.cloud.codePipeline.addressOf(name))?.body),
    set: (variables) => Object.assign(world.cloud.codePipeline.variables, variables),
    run: (name = 'Review'): Promise<any> => world.cloud.codePipeline.run(name),
    asked: () => world.model.requests.map(promptOf),
    inbox: () => [...world.cloud.aws.s3.objects.keys()].filter((key) => key.includes('/inbox/')),
  };
  beforeEach(() => world.model.reply(echo));
  afterEach(() => {
    const { aws, codePipeline, deliveries, lambda } = world.cloud;
    expect(aws.calls.filter((call) => !call.allowed)).toEqual([]);
    for (const { calls } of codePipeline.jobs.values()) expect(calls).toBe(deliveries);
    expect(lambda.logs).not.toContain(ARTIFACT_SECRET);
  });
  return pipelines;
}

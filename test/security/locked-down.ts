import { App, Duration, Stack } from 'aws-cdk-lib';
import { Artifact, Pipeline, PipelineType } from 'aws-cdk-lib/aws-codepipeline';
import { CodeStarConnectionsSourceAction } from 'aws-cdk-lib/aws-codepipeline-actions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy, PermissionsBoundary } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { CodePipeline, CodePipelineSource, ShellStep } from 'aws-cdk-lib/pipelines';
import {
  Budget,
  ChatCompletion,
  CompletionAction,
  CompletionJob,
  CompletionStep,
  Dataset,
  JobGroup,
  ModelEndpoint,
} from 'cdk-chat-completions';
import { scratchFolder } from '../support/scratch';

export const BOUNDARY = 'arn:aws:iam::111111111111:policy/boundary';
const env = { account: '111111111111', region: 'us-east-1' };
const connectionArn = 'arn:aws:codeconnections:us-east-1:111111111111:connection/0';
const endpoint = () => ModelEndpoint.bedrock();
const ask = (content) => ({ Model: 'us.amazon.nova-lite-v1:0', MaxTokens: 50, Messages: [{ role: 'user', content }] });

/** A stack under a permissions boundary, with a key and a VPC from another stack, as a large company has them. */
function lockedDownStack() {
  const app = new App({ outdir: scratchFolder() });
  const shared = new Stack(app, 'Shared', { env });
  const settings = { encryptionKey: new Key(shared, 'Key'), vpc: new Vpc(shared, 'Vpc') };
  const stackNamed = (id) => {
    const stack = new Stack(app, id, { env });
    PermissionsBoundary.of(stack).apply(ManagedPolicy.fromManagedPolicyArn(stack, 'Boundary', BOUNDARY));
    return stack;
  };
  return { app, stack: stackNamed('App'), stackNamed, settings };
}

const plainJob = (stack, settings) =>
  new CompletionJob(stack, 'Job', { endpoint: endpoint(), properties: ask('Hello'), ...settings });

/** Each adds a construct with all that makes roles, functions, buckets or logs, and returns the scopes that are ours. */
const CONSTRUCTS = {
  ChatCompletion({ stack, settings }) {
    ChatCompletion.configure(stack, settings);
    const completion = new ChatCompletion(stack, 'Note', { endpoint: endpoint(), properties: ask('Hello') });
    return [completion, stack.node.findChild('ChatCompletions')];
  },

  CompletionJob({ stack, settings }) {
    const job = new CompletionJob(stack, 'Job', {
      endpoint: endpoint(),
      properties: ask('{{ body }}'),
      dataset: Dataset.fromBucket(new Bucket(stack, 'Tickets', { encryptionKey: settings.encryptionKey }), 'open/'),
      budget: Budget.tokens(1_000_000),
      batchApi: {},
      runOnUpload: true,
      runOnDeploy: true,
      schedule: ScheduleExpression.rate(Duration.days(1)),
      retention: Duration.days(30),
      ...settings,
    });
    return [job];
  },

  JobGroup({ stack, settings }) {
    const group = new JobGroup(stack, 'Llm', { monthlyBudget: Budget.tokens(1_000_000), ...settings });
    const jobs = ['First', 'Second'].map(
      (id) =>
        new CompletionJob(stack, id, {
          group,
          endpoint: endpoint(),
          properties: ask('Hello'),
          batchApi: {},
          runOnDeploy: true,
          schedule: ScheduleExpression.rate(Duration.days(1)),
        }),
    );
    return [group, ...jobs];
  },

  CompletionAction({ stack, settings }) {
    const job = plainJob(stack, settings);
    const output = new Artifact();
    const source = new CodeStarConnectionsSourceAction({
      actionName: 'Git',
      owner: 'a',
      repo: 'b',
      connectionArn,
      output,
    });
    const pipeline = new Pipeline(stack, 'Pipeline', {
      pipelineType: PipelineType.V2,
      stages: [
        { stageName: 'Source', actions: [source] },
        { stageName: 'Ask', actions: [new CompletionAction({ actionName: 'Ask', job, ...settings })] },
      ],
    });
    return [job, ...actionFunctionsIn(pipeline)];
  },

  CompletionStep({ stack, stackNamed, settings }) {
    const job = plainJob(stackNamed('Jobs'), settings);
    const input = CodePipelineSource.connection('a/b', 'main', { connectionArn });
    const pipeline = new CodePipeline(stack, 'Pipeline', {
      pipelineType: PipelineType.V2,
      synth: new ShellStep('Synth', { input, commands: ['npx cdk synth'] }),
    });
    pipeline.addWave('Ask', { post: [new CompletionStep('Ask', { job, ...settings })] });
    pipeline.buildPipeline();
    return [job, ...actionFunctionsIn(pipeline)];
  },
};

function actionFunctionsIn(pipeline) {
  const found = pipeline.node.findAll().filter(({ node }) => node.id === 'Completion');
  expect(found).toHaveLength(1);
  return found;
}

export const CONSTRUCT_NAMES = Object.keys(CONSTRUCTS);

export function lockedDownApp(name) {
  const world = lockedDownStack();
  const ours = CONSTRUCTS[name](world);
  return { ...world, ours, assembly: world.app.synth() };
}

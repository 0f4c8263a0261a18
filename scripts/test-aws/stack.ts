import { App, CfnOutput, CfnResource, CliCredentialsStackSynthesizer, Duration, Stack } from 'aws-cdk-lib';
import { Artifact, Pipeline, PipelineType } from 'aws-cdk-lib/aws-codepipeline';
import { S3SourceAction, S3Trigger } from 'aws-cdk-lib/aws-codepipeline-actions';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import {
  Budget,
  ChatCompletion,
  ChatCompletionProvider,
  CompletionAction,
  CompletionJob,
  Dataset,
  Delivery,
  Expectation,
  JobGroup,
  ModelEndpoint,
} from '../../lib';

/** An emulator may lack these, and an account may forbid them. */
export const OPTIONAL_PARTS = ['schedule', 'pipeline'] as const;

export interface Settings {
  /** The stack's name, with which every bucket's and function's name starts. */
  readonly name: string;
  readonly account: string;
  readonly region: string;
  readonly model: string;
  readonly skip: (typeof OPTIONAL_PARTS)[number][];
}

export const KEYS = { rows: 'tickets/today.csv', source: 'source.zip', change: 'change.txt' };

/** Writes the test's cloud assembly to `outdir`. Another `triageId` renames that job. */
export function synth({ name, account, region, model, skip }: Settings, outdir: string, triageId = 'Triage'): void {
  const app = new App({ outdir });
  // With a bucket of its own for assets, the test needs no bootstrap and leaves nothing in the bootstrap's bucket.
  const synthesizer = new CliCredentialsStackSynthesizer({ fileAssetsBucketName: name });
  const stack = new Stack(app, name, { env: { account, region }, synthesizer });
  // CodePipeline takes a source only from a versioned bucket.
  const bucket = new Bucket(stack, 'Data', { versioned: true });
  new CfnOutput(stack, 'Bucket', { value: bucket.bucketName });

  const endpoint = ModelEndpoint.bedrock();
  const asking = (content: string) => ({
    endpoint,
    properties: { Model: model, MaxTokens: 200, Messages: [{ role: 'user', content: `In five words: ${content}` }] },
  });
  const budget = Budget.tokens(20_000);
  const expect = [Expectation.matches('\\w')];

  new ChatCompletion(stack, 'Greeting', { ...asking('say hello.'), expect });

  // The default export's name may be taken by a provider that is in use.
  const { serviceToken } = new ChatCompletionProvider(stack, 'Provider', {
    endpoint,
    models: [model],
    exportName: name,
  });
  const properties = { ServiceToken: serviceToken, ServiceTimeout: 300, ...asking('announce a release.').properties };
  const note = new CfnResource(stack, 'Note', { type: 'Custom::ChatCompletion', properties });
  new CfnOutput(stack, 'NoteAnswer', { value: note.getAtt('Content').toString() });

  const triage = new CompletionJob(stack, triageId, {
    name: 'Triage',
    ...asking('sum up "{{ text }}".'),
    dataset: Dataset.fromBucket(bucket, 'tickets/'),
    runOnUpload: true,
    budget,
  });

  const group = new JobGroup(stack, 'Group', { monthlyBudget: Budget.tokens(100_000) });
  new CompletionJob(stack, 'Welcome', { ...asking('greet a new stack.'), runOnDeploy: true, group });

  const queue = new Queue(stack, 'Replies', { fifo: true });
  new CfnOutput(stack, 'Queue', { value: queue.queueUrl });
  new CompletionJob(stack, 'Reply', {
    ...asking('reply to "{{ content }}".'),
    dataset: Dataset.fromResultsOf(triage),
    runAfter: triage,
    deliverTo: [Delivery.toQueue(queue)],
    budget,
    group,
  });

  if (!skip.includes('schedule')) {
    const schedule = ScheduleExpression.rate(Duration.minutes(2));
    new CompletionJob(stack, 'Tick', { ...asking('what is a schedule?'), schedule, group });
  }

  if (!skip.includes('pipeline')) {
    const job = new CompletionJob(stack, 'Review', { ...asking('review "{{ change }}".'), expect, group });
    const code = new Artifact();
    const source = { actionName: 'Source', bucket, bucketKey: KEYS.source, output: code, trigger: S3Trigger.NONE };
    const files = { change: code.atPath(KEYS.change) };
    const { pipelineName } = new Pipeline(stack, 'Delivery', {
      pipelineType: PipelineType.V2,
      artifactBucket: bucket,
      stages: [
        { stageName: 'Source', actions: [new S3SourceAction(source)] },
        {
          stageName: 'Review',
          actions: [new CompletionAction({ actionName: 'Review', job, files, output: new Artifact() })],
        },
      ],
    });
    new CfnOutput(stack, 'Pipeline', { value: pipelineName });
  }
  app.synth();
}

// What our own code adds to synth: loading the library and declaring completions, each with a schema and a
// field that is read, over an app that has the same resources and outputs from the CDK alone.
import { inTurns, measureNode, print, ROOT, scratchFolder, TINY } from './measure.mjs';

const TURNS = 9;
const CDK_OUTDIR = scratchFolder();
const START = `
  const cdk = require('aws-cdk-lib');
  const app = new cdk.App();
  const stacks = [];
  const stackFor = (index) => (stacks[Math.floor(index / 100)] ??= new cdk.Stack(app, 'Stack' + index));
  const schema = (index) => ({ type: 'object', properties: { ['field' + index]: { type: 'string' } }, required: ['field' + index] });`;

const ours = (count) => `${START}
  const { ChatCompletion, ModelEndpoint } = require('./dist/lib');
  const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com/v1' });
  for (let index = 0; index < ${count}; index++) {
    const Messages = [{ role: 'user', content: 'Question ' + index + ' in ' + cdk.Aws.REGION }];
    const properties = { Model: 'gpt-4o-mini', MaxTokens: 99, Messages, ResponseFormat: { json_schema: { name: 'a', schema: schema(index) } } };
    new ChatCompletion(stackFor(index), 'Ask' + index, { endpoint, properties }).field('field' + index);
  }
  app.synth();`;

const plain = (count) => `${START}
  const { aws_lambda: lambda, aws_logs: logs, aws_s3: s3 } = cdk;
  for (let index = 0; index < ${count}; index++) {
    const stack = stackFor(index);
    if (index % 100 === 0) {
      const code = lambda.Code.fromAsset('dist/lambda/completion');
      stack.handler = new lambda.Function(stack, 'Function', { code, handler: 'index.handler', runtime: lambda.Runtime.NODEJS_24_X, logGroup: new logs.LogGroup(stack, 'Logs') });
      new s3.Bucket(stack, 'Bucket', { enforceSSL: true }).grantReadWrite(stack.handler);
    }
    const resource = new cdk.CustomResource(stack, 'Ask' + index, { serviceToken: stack.handler.functionArn, properties: { Schema: JSON.stringify(schema(index)), Region: cdk.Aws.REGION } });
    for (const name of ['Answer', 'Json']) new cdk.CfnOutput(resource, name, { value: resource.getAttString(name) });
  }
  app.synth();`;

const time = (script) => async () =>
  (await measureNode(['-e', script], { cwd: ROOT, env: { CDK_OUTDIR, CDK_VALIDATION: 'false' } })).wallMs;

for (const completions of TINY ? [2] : [100, 1000]) {
  const [oursMs, cdkAloneMs] = await inTurns(TURNS, time(ours(completions)), time(plain(completions)));
  print({ completions, oursMs, cdkAloneMs, addedMs: oursMs - cdkAloneMs });
}

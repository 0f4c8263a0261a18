// The CPU of one cold Create, from the process's start to the reply: our handler against the usual pair,
// the CDK's Provider framework and baseline/handler.mjs, both as it is and bundled as by NodejsFunction.
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { FakeAws } from '../test/support/cloud/fake-aws.ts';
import { says, startFakeModel } from '../test/support/fake-model.ts';
import { serve } from '../test/support/http.ts';
import { inTurns, loopbackAws, measureNode, print, ROOT } from './measure.mjs';

const TURNS = 15;
const BASELINE = join(ROOT, 'bench/baseline/handler.mjs');
const BUNDLED_BASELINE = join(ROOT, '.cache/baseline-handler.js');
const FRAMEWORK = join(ROOT, 'node_modules/aws-cdk-lib/custom-resources/lib/provider-framework/runtime');
const messages = [{ role: 'user', content: 'Is this migration safe?' }];
const schema = { type: 'object', properties: { safe: { type: 'boolean' } }, required: ['safe'] };

buildSync({
  entryPoints: [BASELINE],
  outfile: BUNDLED_BASELINE,
  bundle: true,
  minify: true,
  platform: 'node',
  external: ['@aws-sdk/*'],
});
const [aws, model] = await Promise.all([FakeAws.start(), startFakeModel()]);
aws.secrets.set('openai', { value: 'sk-bench' });
model.reply(says('{"safe":true}'));
// Takes replies to CloudFormation, and stands in for the function that the framework invokes.
const inbox = await serve(({ method }, body, response) => {
  if (method === 'PUT' && JSON.parse(body).Status !== 'SUCCESS') throw new Error(body.toString());
  response.end('{}');
});

const LIST_PRICES = JSON.stringify({ '|gpt-4o-mini||': { input: 0.15, output: 0.6 } });

async function invoke(handler, ResourceProperties, env) {
  const event = {
    RequestType: 'Create',
    RequestId: 'r',
    StackId: 'stack/Shop/1',
    LogicalResourceId: 'Review',
    ResponseURL: inbox.url,
    ResourceProperties,
  };
  const script = `${handler}(${JSON.stringify(event)}, { getRemainingTimeInMillis: () => 900000 }).then(() => process.exit())`;
  return (
    await measureNode(['-e', script], {
      env: { ...loopbackAws(aws.url), AWS_LAMBDA_FUNCTION_NAME: 'bench', LIST_PRICES, ...env },
    })
  ).cpuMs;
}

const ours = (name, more) => (turn) =>
  invoke(`require(${JSON.stringify(join(ROOT, 'dist/lambda/completion'))}).handler`, {
    Version: '1',
    Bucket: 'answers',
    Request: { Model: '"gpt-4o-mini"', Messages: JSON.stringify(messages), ...more },
    Settings: JSON.stringify({
      name: `${name} ${turn}`,
      endpoint: { protocol: 'chat', baseUrl: model.baseUrl, apiKey: { id: 'openai' } },
      timeoutSeconds: 60,
      outputs: true,
      readings: {},
    }),
  });

const usual = (handler) => () =>
  invoke(handler, {
    SecretId: 'openai',
    BaseUrl: model.baseUrl,
    Model: 'gpt-4o-mini',
    Messages: messages,
  });

// The framework replies only to port 443, so its one function that does so is pointed at the inbox.
const framework = () =>
  invoke(
    `require('${FRAMEWORK}/outbound').httpRequest = (options, body) => new Promise((resolve) =>
       require('http').request('${inbox.url}', { method: 'PUT' }, resolve).end(body));
     require('${FRAMEWORK}/framework').onEvent`,
    {},
    { USER_ON_EVENT_FUNCTION_ARN: 'handler', AWS_ENDPOINT_URL: inbox.url },
  );

const structured = { ResponseFormat: JSON.stringify({ json_schema: { name: 'verdict', schema } }) };
const [oursMs, withSchemaMs, handlerMs, bundledHandlerMs, frameworkMs] = await inTurns(
  TURNS,
  ours('plain'),
  ours('schema', structured),
  usual(`((event) => import(${JSON.stringify(BASELINE)}).then(({ handler }) => handler(event)))`),
  usual(`require(${JSON.stringify(BUNDLED_BASELINE)}).handler`),
  framework,
);
const ratios = { ofUsual: oursMs / (handlerMs + frameworkMs), ofBundled: oursMs / (bundledHandlerMs + frameworkMs) };
print({ oursMs, withSchemaMs, handlerMs, bundledHandlerMs, frameworkMs, ...ratios });
for (const server of [aws, model, inbox]) server.close();

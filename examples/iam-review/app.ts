// A model reviews the stack's IAM policies before they are deployed, and again only when they change.
// Deploy with `--context wildcard=true` to see it block a statement that is added after the review is declared.
import { App, Stack } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { ChatCompletion, Expectation, ModelEndpoint, PromptText } from 'cdk-chat-completions';

export const app = new App();
const stack = new Stack(app, 'IamReview');

const worker = new Role(stack, 'Worker', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
new StringParameter(stack, 'Greeting', { stringValue: 'Hello' }).grantRead(worker);

const review = new ChatCompletion(stack, 'Review', {
  endpoint: ModelEndpoint.openAi({ apiKey: Secret.fromSecretNameV2(stack, 'Key', 'openai') }),
  properties: {
    Model: 'gpt-4o-mini',
    Temperature: 0,
    MaxTokens: 300,
    Messages: [
      {
        role: 'system',
        content:
          'Review these IAM policies. They are unsafe if a statement allows a wildcard action or trusts any principal. ' +
          'In your reason, name the resource and the statement.',
      },
      { role: 'user', content: PromptText.iamOf(stack) },
    ],
    ResponseFormat: {
      type: 'json_schema',
      json_schema: {
        name: 'review',
        strict: true,
        schema: {
          type: 'object',
          properties: { reason: { type: 'string' }, safe: { type: 'boolean' } },
          required: ['reason', 'safe'],
          additionalProperties: false,
        },
      },
    },
  },
  expect: [Expectation.fieldEquals('safe', true)],
});
review.guard(worker);

if (app.node.tryGetContext('wildcard') === 'true') {
  worker.addToPolicy(new PolicyStatement({ actions: ['iam:*'], resources: ['*'] }));
}

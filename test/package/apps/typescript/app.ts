import { App, CfnParameter, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import {
  Budget,
  ChatCompletion,
  ChatCompletionsProperties,
  CompletionJob,
  Dataset,
  Expectation,
  ModelEndpoint,
  PromptText,
  Unanswered,
} from 'cdk-chat-completions';

const stack = new Stack(new App(), 'Shop');
const change = new CfnParameter(stack, 'Change').valueAsString;
const endpoint = ModelEndpoint.openAi({ apiKey: Secret.fromSecretNameV2(stack, 'Key', 'openai') });

const schema = {
  type: 'object',
  properties: { reason: { type: 'string' }, breaks: { type: 'boolean' }, area: { type: 'string' } },
  additionalProperties: false,
};
const review = new ChatCompletion(stack, 'Review', {
  endpoint,
  properties: {
    Model: 'gpt-4o-mini',
    Temperature: 0,
    Store: false,
    ExtraBody: { Team_Name: 'Shop' },
    Messages: [{ role: 'user', content: `Is this safe? ${change}` }],
    ResponseFormat: { type: 'json_schema', json_schema: { name: 'verdict', schema } },
  },
  expect: [Expectation.fieldEquals('breaks', false)],
});
const parameter = new StringParameter(stack, 'Reason', { stringValue: review.field('reason') });

new ChatCompletion(stack, 'Subject', {
  endpoint,
  properties: {
    Model: 'gpt-4o-mini',
    Messages: [{ role: 'user', content: PromptText.templateOf(parameter) + PromptText.iamOf(stack) }],
  },
  whenUnanswered: Unanswered.keepPrevious('None yet'),
});

const nullable = { type: 'object', properties: { team: { enum: ['shop', null], default: null } } };
new ChatCompletion(stack, 'Typed', {
  endpoint,
  properties: ChatCompletionsProperties.of({
    model: 'gpt-4o-mini',
    topP: 0,
    logprobs: false,
    logitBias: { 50256: -100 },
    messages: [{ role: 'user', content: review.field('reason') }],
    responseFormat: { type: 'json_schema', jsonSchema: { name: 'team', schema: nullable } },
  }),
});

new ChatCompletion(stack, 'File', { endpoint, properties: ChatCompletionsProperties.fromFile('prompt.yaml') });

new CompletionJob(stack, 'Triage', {
  endpoint,
  properties: { Model: 'gpt-4o-mini', MaxTokens: 50, Messages: [{ role: 'user', content: 'Classify: {{ body }}' }] },
  dataset: Dataset.fromAsset('tickets.csv'),
  budget: Budget.usd(1),
});

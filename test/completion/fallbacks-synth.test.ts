import { CfnParameter } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Budget, ChatCompletion, CompletionJob, ModelEndpoint } from 'cdk-chat-completions';
import { asking, newStack } from '../support/world';

const at = (host, more = {}) => ModelEndpoint.openAiCompatible({ baseUrl: `https://${host}.example/v1`, ...more });
const PRICE = { inputPerMillion: 1, outputPerMillion: 2 };

function synth(Kind, props) {
  const stack = newStack();
  const own = typeof props === 'function' ? props(stack) : props;
  new Kind(stack, 'It', { endpoint: at('first'), properties: asking('Hi', { MaxTokens: 9 }), ...own });
  const template = Template.fromStack(stack);
  const [{ Properties }] = Object.values(template.findResources(`Custom::${Kind.name}`));
  const settings = JSON.parse(Properties.Settings);
  return { text: JSON.stringify(template), settings: settings.run ?? settings, values: Properties.Values };
}

describe.each([[ChatCompletion], [CompletionJob]])('%p', (Kind) => {
  test('unset settings stay out of the template', () => {
    expect(synth(Kind, { fallbacks: [] }).text).not.toMatch(/repairs|fallbacks|acceptTruncated|dedupe|retryFailed/);
  });

  test('each fallback is granted, and may hold deploy-time values', () => {
    const { text, settings, values } = synth(Kind, (stack) => ({
      repairs: 0,
      acceptTruncated: true,
      fallbacks: [
        { model: new CfnParameter(stack, 'Spare').valueAsString, price: PRICE },
        { model: 'b', endpoint: at('second', { apiKey: Secret.fromSecretNameV2(stack, 'Key', 'spare-key') }) },
        { model: 'amazon.nova-lite-v1:0', endpoint: ModelEndpoint.bedrock() },
      ],
    }));
    expect(settings).toMatchObject({
      repairs: 0,
      acceptTruncated: true,
      fallbacks: [{ price: { input: 1, output: 2 } }, { endpoint: { apiKey: { id: 'spare-key' } } }, {}],
    });
    expect(values).toEqual({ 1: { Ref: 'Spare' } });
    expect(text).toContain(':secret:spare-key-??????');
    expect(text).toContain('foundation-model/amazon.nova-lite-v1:0');
  });

  test.each([
    [{ repairs: 6 }, 'repairs is 6; use a number from 0 to 5'],
    [{ repairs: 0.5 }, 'use a whole number'],
    [{ fallbacks: [{ model: '' }] }, 'fallbacks[0].model is empty'],
    [{ fallbacks: [{ model: 'b', endpoint: at('b', { defaults: { Temperature: 0 } }) }] }, 'default for temperature'],
    [
      { properties: asking('Hi', { N: 2 }), fallbacks: [{ model: 'b', endpoint: ModelEndpoint.bedrock() }] },
      'The fallback b: ',
    ],
  ])('synth refuses %#', (props, message) => {
    expect(() => synth(Kind, props)).toThrow(message);
  });

  test("a fallback's default is fine where the request overrides it or has it already", () => {
    const fallbacks = [{ model: 'b', endpoint: at('b', { defaults: { Model: 'c', max_tokens: 1, Temperature: 0 } }) }];
    const endpoint = at('first', { defaults: { temperature: 0 } });
    expect(synth(Kind, { endpoint, fallbacks }).settings.fallbacks).toHaveLength(1);
  });
});

test("a dollar budget needs each fallback's own price", () => {
  const job = { budget: Budget.usd(1), price: PRICE, dedupe: true, retryFailed: true, dashboard: true };
  expect(() => synth(CompletionJob, { ...job, fallbacks: [{ model: 'mine' }] })).toThrow('add price to that fallback');
  const { settings, text } = synth(CompletionJob, { ...job, fallbacks: [{ model: 'mine', price: PRICE }] });
  expect(settings).toMatchObject({ dedupe: true, retryFailed: true });
  expect(text).toContain('FallbackAnswers');
});

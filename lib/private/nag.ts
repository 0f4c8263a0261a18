import type { IConstruct } from 'constructs';

/** The findings of cdk-nag's AwsSolutions pack that our own resources raise by design. */
const REASONS = {
  IAM5:
    "Wildcards stand only for what is named at run time: objects under the construct's own S3 prefixes, executions " +
    "and versions of its own state machine and function, a Bedrock model's Regions and batches, the stacks " +
    'that use a provider, and network interfaces.',
  L1: 'The handler is bundled for this runtime, and moves to a newer one with a release of cdk-chat-completions.',
  S1: "Access logs need a second bucket, which is the account owner's choice. Pass a `bucket` that has them.",
  SF1: "A run's variables are prompt text, which stays out of logs. The execution history has every transition.",
  SF2: 'The state machine calls one function, and each run writes a report of its own timings.',
} as const;

/** Writes the same metadata as `Validations.acknowledge`, which the oldest CDK that we support lacks. */
export function acknowledge(resource: IConstruct, ...rules: (keyof typeof REASONS)[]): void {
  const reasons = rules.map((rule) => [`Annotation::AwsSolutions-${rule}`, REASONS[rule]]);
  resource.node.addMetadata('aws:cdk:acknowledged-rules', Object.fromEntries(reasons));
}

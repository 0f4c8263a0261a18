import { Stack, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { DeliverySpec } from '../core/contracts/job';
import { allow } from './private/grants';

/** What part of an answer is delivered. */
export interface DeliveryOptions {
  /**
   * A field of a JSON answer.
   * @default - the whole text
   */
  readonly field?: string;
}

/** How an answer is published to a topic. */
export interface TopicDeliveryOptions extends DeliveryOptions {
  /**
   * The subject, as a template over the run's variables. It is put on one line and kept under 100 characters.
   * @default - none
   */
  readonly subject?: string;

  /**
   * Publish the custom notification that Amazon Q Developer passes on to Slack, instead of plain text.
   * @default false
   */
  readonly forSlack?: boolean;
}

/** Where a job with no dataset sends its answer, once that has met its expectations. */
export class Delivery {
  /** Publishes the answer to an SNS topic. */
  public static toTopic(topic: sns.ITopic, options: TopicDeliveryOptions = {}): Delivery {
    return new Delivery({ kind: 'topic', arn: topic.topicArn, ...options }, (_, sender) => topic.grantPublish(sender));
  }

  /** Writes the answer, of up to 8 KB, to the SSM parameter of this name. The first run creates it. */
  public static toParameter(parameterName: string, options: DeliveryOptions = {}): Delivery {
    return new Delivery({ kind: 'parameter', name: parameterName, ...options }, (scope, sender) => {
      const arn = Stack.of(scope).formatArn({ service: 'ssm', resource: 'parameter' });
      // A deploy-time name may or may not start with a slash.
      const arns = Token.isUnresolved(parameterName)
        ? [arn + parameterName, `${arn}/${parameterName}`]
        : [`${arn}/${parameterName.replace(/^\//, '')}`];
      allow(sender, ['ssm:PutParameter'], arns);
    });
  }

  private constructor(
    private readonly spec: DeliverySpec,
    private readonly grant: (scope: Construct, sender: iam.IGrantable) => unknown,
  ) {}

  /** @internal */
  public _bind(scope: Construct, sender: iam.IGrantable): DeliverySpec {
    this.grant(scope, sender);
    return this.spec;
  }
}

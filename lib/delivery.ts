import { Stack, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { DEFAULT_MAX_MESSAGES, type DeliverySpec } from '../core/contracts/delivery';
import { allow } from './private/grants';
import { wholeNumberInRange } from './private/validation';

/** What part of an answer is delivered. */
export interface DeliveryOptions {
  /**
   * A field of a JSON answer.
   * @default - the whole text
   */
  readonly field?: string;
}

/** Which rows are delivered. */
export interface RowDeliveryOptions {
  /**
   * A Liquid condition over the row's result and the run's variables, such as `urgency >= 3`.
   * @default - every answered row that met its expectations
   */
  readonly where?: string;

  /**
   * Leave out the rows whose answers were reused, unless the run that bought them failed to deliver them and no
   * run has sent them since.
   * @default false
   */
  readonly onlyNew?: boolean;

  /**
   * The most messages that a run and its resumes send. A run that has more sends this many, and fails.
   * @default - 100 for a topic, and no limit for a queue
   */
  readonly maxMessages?: number;
}

/** How answers are published to a topic. */
export interface TopicDeliveryOptions extends DeliveryOptions, RowDeliveryOptions {
  /**
   * The subject, as a template over the row's result and the run's variables. It is put on one line and kept under
   * 100 characters.
   * @default - none
   */
  readonly subject?: string;

  /**
   * Publish the custom notification that Amazon Q Developer passes on to Slack, instead of plain text.
   * @default false
   */
  readonly forSlack?: boolean;
}

/** Where a job sends each answer that has met its expectations. A message arrives at least once. */
export class Delivery {
  /** Publishes the text of each answer to an SNS topic, standard or FIFO. */
  public static toTopic(topic: sns.ITopic, options: TopicDeliveryOptions = {}): Delivery {
    const { maxMessages = DEFAULT_MAX_MESSAGES } = options;
    return new Delivery({ kind: 'topic', arn: topic.topicArn, ...options, maxMessages }, (_, sender) =>
      topic.grantPublish(sender),
    );
  }

  /** Sends each row's result to an SQS queue, standard or FIFO, as the JSON `{ id, job, run, row }`. */
  public static toQueue(queue: sqs.IQueue, options: RowDeliveryOptions = {}): Delivery {
    return new Delivery({ kind: 'queue', arn: queue.queueArn, url: queue.queueUrl, ...options }, (_, sender) =>
      queue.grantSendMessages(sender),
    );
  }

  /** Writes the answer of a job with no dataset, of up to 8 KB, to the SSM parameter of this name. The first run creates it. */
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
    wholeNumberInRange('maxMessages', this.spec.maxMessages, 1, Number.MAX_SAFE_INTEGER);
    this.grant(scope, sender);
    return this.spec;
  }
}

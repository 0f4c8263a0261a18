import {
  Annotations,
  Aws,
  type CfnResource,
  CustomResource,
  Duration,
  type IResolveContext,
  Lazy,
  Stack,
  Token,
} from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Construct, type IConstruct } from 'constructs';
import { checkAttribute } from '../core/contracts/answer-fields';
import {
  type Attribute,
  type CompletionSpec,
  DEFAULT_TIMEOUT_SECONDS,
  hasVerdict,
  MAX_TIMEOUT_SECONDS,
  OUTPUT_ATTRIBUTES,
} from '../core/contracts/completion';
import { METRICS_NAMESPACE, type MetricName } from '../core/contracts/metrics';
import { RESOURCE_VERSION, templateJson } from '../core/contracts/resource';
import { SLOT, slotsIn } from '../core/contracts/slots';
import { checkedStandIn } from '../core/contracts/stand-in';
import { UserError } from '../core/errors';
import type { Answer } from '../core/providers/replies/answer';
import type { ChatRequest } from '../core/request/schema';
import { checkStandInHas } from '../core/results/attributes';
import { COMPLETIONS_PREFIX, ledgerFolder } from '../core/storage/layout';
import type { GateOptions } from './expectation';
import type { Fallback } from './fallback';
import type { InfrastructureOptions } from './infrastructure-options';
import type { ModelEndpoint } from './model-endpoint';
import { answerSettingsOf } from './private/answer-settings';
import { attributeName } from './private/attributes';
import { CompletionHandler } from './private/completion-handler';
import { buildDeclaration, ledgerName } from './private/declaration';
import { gateSpecOf } from './private/gate';
import { allow, grantPrefix } from './private/grants';
import { checkGuards, guardSubjects } from './private/guards';
import { requestProperties, slotProperties } from './private/resource-properties';
import { connectionsOf } from './private/resources';
import { COMPLETION_RESOURCE_TYPE, Slots } from './private/slots';
import { StackOutputs } from './private/stack-outputs';
import { onResolve, onSynth, writeAssemblyEntry } from './private/synth';
import { secondsInRange, validationError, withConstructPath } from './private/validation';
import type { Unanswered } from './unanswered';

const DEFAULT_TIMEOUT = Duration.seconds(DEFAULT_TIMEOUT_SECONDS);
const MAX_TIMEOUT = Duration.seconds(MAX_TIMEOUT_SECONDS);
/** Time for Lambda to retry a handler that crashed, before CloudFormation gives up on it. */
const CRASH_ALLOWANCE = Duration.minutes(4);

/** The request, and the endpoint that answers it. */
export interface CompletionOptions extends GateOptions {
  /** Where the model is called. */
  readonly endpoint: ModelEndpoint;

  /** The request, as key/value config in any spelling: `MaxTokens`, `maxTokens` or `max_tokens`. */
  readonly properties: Record<string, any>;

  /**
   * Change this to ask the same request afresh.
   * @default - none
   */
  readonly revision?: string;

  /**
   * The name under which answers are stored. State it, and they survive renaming or moving the construct.
   * @default - the construct's path
   */
  readonly name?: string;

  /**
   * How often an answer that misses its schema or tool choice is asked for again, with what was wrong. From 0 to 5.
   * @default 1
   */
  readonly repairs?: number;

  /**
   * Take a reply that ended at `MaxTokens` for an answer, where the cap is set on purpose.
   * @default false
   */
  readonly acceptTruncated?: boolean;

  /**
   * Models to ask, in order, when there is no answer: an outage, a retired model, a refusal, a prompt that is too
   * large or a failed repair. Throttling, a guardrail's block and a gate's no are never passed on.
   * @default - none
   */
  readonly fallbacks?: Fallback[];
}

/** Properties of a `ChatCompletion`. */
export interface ChatCompletionProps extends CompletionOptions {
  /**
   * How long the model may take, retries included. At most 14 minutes.
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;

  /**
   * Whether the answer appears as stack outputs.
   * @default - true, unless `sensitive`
   */
  readonly outputs?: boolean;

  /**
   * Keep the prompt and the answer out of the template, the outputs and failure reasons.
   * @default false
   */
  readonly sensitive?: boolean;

  /**
   * What the deploy goes on with when there is no answer, after any fallbacks. A gate may have one only if it is advisory.
   * @default - the deploy fails
   */
  readonly whenUnanswered?: Unanswered;

  /**
   * The role of the function that a stack's completions share, so all that name one must name the same.
   * @default - the one from `ChatCompletion.configure`, or else a new role
   */
  readonly role?: iam.IRole;
}

/** One of an answer's choices, as deploy-time values. */
export interface IChoice {
  /** The text; empty where the model only called tools. */
  readonly content: string;
  /** `stop`, or `tool_calls`. */
  readonly finishReason: string;
  /** A field of a JSON answer, by a path such as `risks[0].level`. What is not text comes as JSON. */
  field(path: string): string;
  /** The arguments of the first call to a tool as JSON, or one of them by its path. */
  toolArguments(tool: string, path?: string): string;
}

/**
 * Asks a model during `cdk deploy`, and makes the answer stack outputs and values for other resources.
 *
 * It asks again only when the request or its `revision` changes.
 */
export class ChatCompletion extends Construct implements IChoice, iam.IGrantable, ec2.IConnectable {
  /** Sets the VPC, role, key, bucket and log retention that a stack's completions share. Call it before the first. */
  public static configure(scope: Construct, options: InfrastructureOptions): void {
    CompletionHandler.of(scope, options);
  }

  /** Where the stack's answers are stored. */
  public readonly bucket: s3.IBucket;
  /** The role of the function that the stack's completions share. */
  public readonly role: iam.IRole;
  public readonly grantPrincipal: iam.IPrincipal;
  /** That function's logs. They hold no prompts or answers. */
  public readonly logGroup: logs.ILogGroup;

  private readonly handler: CompletionHandler;
  private readonly standIn?: Answer;
  private readonly spec: CompletionSpec;
  private readonly request: ChatRequest;
  private readonly resource: CustomResource;
  private readonly guarded: IConstruct[] = [];

  public constructor(scope: Construct, id: string, props: ChatCompletionProps) {
    super(scope, id);
    const slots = new Slots(this);
    const declaration = withConstructPath(this, () => buildDeclaration(this, slots, props));
    const { endpoint, properties, request, warnings, model } = declaration;
    const handler = props.role ? CompletionHandler.withRole(this, props.role) : CompletionHandler.of(this);
    this.handler = handler;
    this.bucket = handler.bucket;
    this.role = handler.function.role as iam.IRole;
    this.grantPrincipal = handler.function.grantPrincipal;
    this.logGroup = handler.function.logGroup;
    props.endpoint.grantInvoke(handler.function, model);
    this.request = request;
    this.spec = withConstructPath(this, () => ({
      name: ledgerName(this, props),
      endpoint,
      properties,
      revision: slots.extract(props.revision),
      timeoutSeconds: secondsInRange('timeout', props.timeout ?? DEFAULT_TIMEOUT, Duration.seconds(1), MAX_TIMEOUT),
      sensitive: props.sensitive,
      gate: gateSpecOf(props, request, slots, SLOT),
      whenUnanswered: slots.extract(props.whenUnanswered?._spec),
      outputs: hasOutputs(props),
      readings: {},
      ...answerSettingsOf(this, props, { slots, declaration, caller: handler.function }),
    }));
    const { response_format, tools, tool_choice, n } = request;
    const isStandInKnown = slotsIn([this.spec.whenUnanswered, response_format, tools, tool_choice, n]).length === 0;
    this.standIn = withConstructPath(this, () => checkedStandIn(this.spec, request, isStandInKnown));

    // After a deploy with no answer, the stack's status tells a rollback from a user's way back.
    if (hasVerdict(this.spec)) allow(handler.function, ['cloudformation:DescribeStacks'], [Aws.STACK_ID]);

    const { name, gate } = this.spec;
    const isPriceDeferred =
      slotsIn([endpoint.baseUrl, request.model, request.service_tier]).length > 0 || !Array.isArray(request.messages);
    if (!isPriceDeferred) handler.addListPrice(endpoint, request);
    this.resource = new CustomResource(this, 'Resource', {
      resourceType: COMPLETION_RESOURCE_TYPE,
      serviceToken: handler.function.functionArn,
      serviceTimeout: Duration.seconds(this.spec.timeoutSeconds).plus(CRASH_ALLOWANCE),
      properties: {
        Version: RESOURCE_VERSION,
        Bucket: handler.bucket.bucketName,
        RejectionsBucket: gate && !gate.advisory ? handler.keepRejections(name) : undefined,
        ...requestProperties(this, this.spec, handler.function),
        // Lazy, as the app goes on to read values after this constructor has returned.
        Settings: Lazy.uncachedString({ produce: (context) => this.settings(context) }),
        ...slotProperties(slots),
      },
    });

    const { answer, json, verdict } = OUTPUT_ATTRIBUTES;
    const shown = this.spec.outputs ? [answer, json, ...(hasVerdict(this.spec) ? [verdict] : [])] : [];
    StackOutputs.of(this).add(this, Object.fromEntries(shown.map((each) => [each, this.resource.getAttString(each)])));
    // Before the CDK follows the references, as across stacks it would report a cycle in its own words.
    onResolve(this, 'Guards', ({ preparing }) => preparing && checkGuards(slots, this.guarded));
    // Validation is the CDK's one hook after it has resolved references and before it writes templates.
    this.node.addValidation({
      validate: () => {
        if (this.guarded.length > 0) guardSubjects(this.resource.node.defaultChild as CfnResource, slots);
        return [];
      },
    });
    onSynth(this, () =>
      writeAssemblyEntry(this, {
        kind: 'completion',
        spec: this.spec,
        slots: slots.sources(),
        warnings,
        guards: this.guarded.map(({ node }) => node.path),
      }),
    );
  }

  /** The network connections of the function that the stack's completions share. It needs a `vpc` in `configure`. */
  public get connections(): ec2.Connections {
    return connectionsOf(this, this.handler.function);
  }

  public get content(): string {
    return this.choice(0).content;
  }

  public get finishReason(): string {
    return this.choice(0).finishReason;
  }

  /** The tokens that the request took when it was asked. */
  public get inputTokens(): number {
    return Token.asNumber(this.read({ of: 'inputTokens' }));
  }

  /** The tokens that the answer took, reasoning included. */
  public get outputTokens(): number {
    return Token.asNumber(this.read({ of: 'outputTokens' }));
  }

  /** Input and output tokens together. */
  public get totalTokens(): number {
    return Token.asNumber(this.read({ of: 'totalTokens' }));
  }

  /** The s3:// address of the whole result, which has no limit on its size. */
  public get resultAddress(): string {
    return this.read({ of: 'address' });
  }

  /** `passed`; `rejected` where a gate is advisory or waived; or `unanswered`, there and with a stand-in. */
  public get verdict(): string {
    return this.read({ of: 'verdict' });
  }

  public field(path: string): string {
    return this.choice(0).field(path);
  }

  public toolArguments(tool: string, path?: string): string {
    return this.choice(0).toolArguments(tool, path);
  }

  /** One of the `N` choices, counted from 0. */
  public choice(index: number): IChoice {
    const read = (attribute: Attribute): string => this.read(attribute);
    const choice = index || undefined;
    return {
      get content() {
        return read({ of: 'content', choice });
      },
      get finishReason() {
        return read({ of: 'finishReason', choice });
      },
      field: (path) => read({ of: 'field', path, choice }),
      toolArguments: (tool, path) => read({ of: 'toolArguments', tool, path, choice }),
    };
  }

  /**
   * Makes constructs wait until this completion has an answer that meets its expectations.
   * The resources that its prompt shows through `PromptText` then wait too, except those that the completion needs.
   */
  public guard(...constructs: IConstruct[]): void {
    for (const construct of constructs) {
      if (this.node.scopes.includes(construct)) {
        throw validationError(
          this,
          `it cannot guard ${construct.node.path}, which holds it; guard the resources beside it`,
        );
      }
      construct.node.addDependency(this.resource);
      this.guarded.push(construct);
    }
  }

  /** Allows reading the object at `resultAddress`. */
  public grantReadResult(grantee: iam.IGrantable): iam.Grant {
    return grantPrefix(grantee, this.bucket, `${COMPLETIONS_PREFIX}${ledgerFolder(this.spec.name)}/`, ['s3:GetObject']);
  }

  /** The times that a deploy went on without an answer, by `whenUnanswered`, for all completions of this stack. */
  public metricStandIns(props?: cloudwatch.MetricOptions): cloudwatch.Metric {
    return new cloudwatch.Metric({
      namespace: METRICS_NAMESPACE,
      metricName: 'StandIns' satisfies MetricName,
      dimensionsMap: { Stack: Stack.of(this).stackName },
      statistic: cloudwatch.Stats.SUM,
      ...props,
    }).attachTo(this);
  }

  private settings(context: IResolveContext): string {
    const exports = StackOutputs.of(this).exportsOf(this.resource, context);
    if (exports.length > 0) {
      Annotations.of(this).addWarningV2(
        'cdk-chat-completions:exportedAnswer',
        'Its answer is exported, and an export cannot change while it is imported, so the next edit will fail to deploy. ' +
          'Set the context @aws-cdk/core:defaultCrossStackReferences to "weak", or pass the answer through an SSM parameter',
      );
    }
    return templateJson({ ...this.spec, properties: undefined, exports: exports.length > 0 ? exports : undefined });
  }

  private read(attribute: Attribute): string {
    withConstructPath(this, () => {
      checkAttribute(attribute, this.request);
      if (this.standIn) checkStandInHas(this.standIn, [attribute]);
    });
    const name = attributeName(attribute);
    this.spec.readings[name] = attribute;
    return this.resource.getAttString(name);
  }
}

function hasOutputs({ outputs, sensitive }: ChatCompletionProps): boolean {
  if (outputs && sensitive) throw new UserError('outputs would show a sensitive answer; remove one of the two');
  return outputs ?? !sensitive;
}

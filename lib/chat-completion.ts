import { CustomResource, Duration, Lazy, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Construct, type IConstruct } from 'constructs';
import { checkAttribute } from '../core/contracts/answer-fields';
import { type Attribute, type CompletionSpec, OUTPUT_ATTRIBUTES } from '../core/contracts/completion';
import { RESOURCE_VERSION, templateJson } from '../core/contracts/resource';
import { SLOT, slotsIn } from '../core/contracts/slots';
import { UserError } from '../core/errors';
import { priceOf } from '../core/providers/prices/lookup';
import type { ChatRequest } from '../core/request/schema';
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
import { grantPrefix } from './private/grants';
import { requestProperties, slotProperties } from './private/resource-properties';
import { COMPLETION_RESOURCE_TYPE, Slots } from './private/slots';
import { StackOutputs } from './private/stack-outputs';
import { onSynth, writeAssemblyEntry } from './private/synth';
import { secondsInRange, validationError, withConstructPath } from './private/validation';

const DEFAULT_TIMEOUT = Duration.minutes(10);
/** Leaves Lambda time to reply. */
const MAX_TIMEOUT = Duration.minutes(14);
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
export class ChatCompletion extends Construct implements IChoice {
  /** Sets the VPC, key, bucket and log retention that a stack's completions share. Call it before the first. */
  public static configure(scope: Construct, options: InfrastructureOptions): void {
    CompletionHandler.of(scope, options);
  }

  /** Where the stack's answers are stored. */
  public readonly bucket: s3.IBucket;

  private readonly spec: CompletionSpec;
  private readonly request: ChatRequest;
  private readonly resource: CustomResource;
  private readonly guarded: string[] = [];

  public constructor(scope: Construct, id: string, props: ChatCompletionProps) {
    super(scope, id);
    const slots = new Slots(this);
    const declaration = withConstructPath(this, () => buildDeclaration(this, slots, props));
    const { endpoint, properties, request, warnings, model } = declaration;
    const handler = CompletionHandler.of(this);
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
      outputs: hasOutputs(props),
      readings: {},
      ...answerSettingsOf(this, props, { slots, declaration, caller: handler.function }),
    }));

    const isPriceDeferred =
      slotsIn([endpoint.baseUrl, request.model, request.service_tier]).length > 0 || !Array.isArray(request.messages);
    const price = isPriceDeferred ? undefined : (priceOf({ endpoint }, request) ?? null);
    this.bucket = handler.bucket;
    this.resource = new CustomResource(this, 'Resource', {
      resourceType: COMPLETION_RESOURCE_TYPE,
      serviceToken: handler.function.functionArn,
      serviceTimeout: Duration.seconds(this.spec.timeoutSeconds).plus(CRASH_ALLOWANCE),
      properties: {
        Version: RESOURCE_VERSION,
        Bucket: handler.bucket.bucketName,
        ...requestProperties(this, this.spec, handler.function),
        // Lazy, as the app goes on to read values after this constructor has returned.
        Settings: Lazy.uncachedString({ produce: () => templateJson({ ...this.spec, properties: undefined, price }) }),
        ...slotProperties(slots),
      },
    });

    const { answer, json, verdict } = OUTPUT_ATTRIBUTES;
    const shown = this.spec.outputs ? [answer, json, ...(this.spec.gate ? [verdict] : [])] : [];
    StackOutputs.of(this).add(
      this,
      Object.fromEntries(shown.map((name) => [name, this.resource.getAttString(name)])),
      this.resource,
    );
    onSynth(this, () =>
      writeAssemblyEntry(this, {
        kind: 'completion',
        spec: this.spec,
        slots: slots.sources(),
        warnings,
        guards: this.guarded,
      }),
    );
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

  /** `passed`; or, where a gate is advisory or waived, `rejected` or `unanswered`. */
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

  /** Makes constructs wait until this completion has an answer that meets its expectations. */
  public guard(...constructs: IConstruct[]): void {
    for (const construct of constructs) {
      if (this.node.scopes.includes(construct)) {
        throw validationError(
          this,
          `it cannot guard ${construct.node.path}, which holds it; guard the resources beside it`,
        );
      }
      construct.node.addDependency(this.resource);
      this.guarded.push(construct.node.path);
    }
  }

  /** Allows reading the object at `resultAddress`. */
  public grantReadResult(grantee: iam.IGrantable): iam.Grant {
    return grantPrefix(grantee, this.bucket, `${COMPLETIONS_PREFIX}${ledgerFolder(this.spec.name)}/`, ['s3:GetObject']);
  }

  private read(attribute: Attribute): string {
    withConstructPath(this, () => checkAttribute(attribute, this.request));
    const name = attributeName(attribute);
    this.spec.readings[name] = attribute;
    return this.resource.getAttString(name);
  }
}

function hasOutputs({ outputs, sensitive }: ChatCompletionProps): boolean {
  if (outputs && sensitive) throw new UserError('outputs would show a sensitive answer; remove one of the two');
  return outputs ?? !sensitive;
}

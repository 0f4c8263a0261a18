import { CfnOutput, Fn, Stack, Token } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import {
  DEFAULT_ENDPOINT,
  DEFAULT_EXPORT_NAME,
  PROVIDER_VARIABLES,
  type ProviderSpec,
} from '../core/contracts/provider';
import { templateJson } from '../core/contracts/resource';
import { SLOT } from '../core/contracts/slots';
import { UserError } from '../core/errors';
import { mapValues } from '../core/json';
import { checkEndpoint } from '../core/providers/endpoints/check-endpoint';
import { STACKS_PREFIX, stackRoot } from '../core/storage/layout';
import type { InfrastructureOptions } from './infrastructure-options';
import type { ModelEndpoint } from './model-endpoint';
import { allow, grantPrefix } from './private/grants';
import { grantReadAsset, jsonAsset } from './private/json-asset';
import { answersBucket, bundledFunction, connectionsOf } from './private/resources';
import { Slots } from './private/slots';
import { onSynth } from './private/synth';
import { wholeNumberInRange, withConstructPath } from './private/validation';

/** Of the 4 KB that Lambda allows for all variables. Deploy-time values need the rest. */
const MAX_INLINE_SPEC = 1536;

/** Properties of a `ChatCompletionProvider`. */
export interface ChatCompletionProviderProps extends InfrastructureOptions {
  /**
   * The endpoint for resources that name none. Its name is `default`.
   * @default - the only one in `endpoints`; with several there, each resource must name one
   */
  readonly endpoint?: ModelEndpoint;

  /**
   * Endpoints by the names that a resource's `Endpoint` may give.
   * @default - only `endpoint`
   */
  readonly endpoints?: Record<string, ModelEndpoint>;

  /**
   * The models that resources may ask, also as fallbacks.
   * @default - any
   */
  readonly models?: string[];

  /**
   * The highest `MaxTokens`, over all of a request's choices. A resource that sets none gets this.
   * @default - no limit
   */
  readonly maxTokens?: number;

  /**
   * The name under which `serviceToken` is exported.
   * @default 'chat-completions'
   */
  readonly exportName?: string;
}

/**
 * Serves `Custom::ChatCompletion` resources in other stacks, such as those in plain CloudFormation or SAM.
 *
 * Its owner fixes the endpoints and the limits. Each stack's answers are stored apart.
 */
export class ChatCompletionProvider extends Construct implements iam.IGrantable, ec2.IConnectable {
  /** What a resource gives as its `ServiceToken`. */
  public readonly serviceToken: string;
  /** Where every stack's answers are stored. */
  public readonly bucket: s3.IBucket;
  /** The role of the provider's function. */
  public readonly role: iam.IRole;
  public readonly grantPrincipal: iam.IPrincipal;
  /** That function's logs. They hold no prompts or answers. */
  public readonly logGroup: logs.ILogGroup;

  private readonly function: lambda.Function;

  public constructor(scope: Construct, id: string, props: ChatCompletionProviderProps) {
    super(scope, id);
    const description = 'Answers the ChatCompletion resources of other stacks';
    this.function = bundledFunction(this, { bundle: 'provider', description, memorySize: 512 }, props);
    this.serviceToken = this.function.functionArn;
    this.role = this.function.role as iam.IRole;
    this.grantPrincipal = this.function.grantPrincipal;
    this.logGroup = this.function.logGroup;
    this.bucket = answersBucket(this, props);
    grantPrefix(this, this.bucket, STACKS_PREFIX, ['s3:GetObject', 's3:PutObject']);
    // After a deploy with no answer, the stack's status tells a rollback from a user's way back.
    const anyStack = Stack.of(this).formatArn({ service: 'cloudformation', resource: 'stack', resourceName: '*' });
    allow(this, ['cloudformation:DescribeStacks'], [anyStack]);

    const slots = new Slots(this);
    withConstructPath(this, () => this.addEnvironment(this.specOf(props, slots), slots));
    // Resolving refuses a SecretValue, which the function's environment would show.
    onSynth(this, () => slots.resolve());
    const { exportName = DEFAULT_EXPORT_NAME } = props;
    new CfnOutput(this, 'ServiceToken', { value: this.serviceToken, exportName });
  }

  /** The network connections of the provider's function. It needs a `vpc`. */
  public get connections(): ec2.Connections {
    return connectionsOf(this, this.function);
  }

  /** Allows deploying stacks that use the provider. CloudFormation invokes it with the rights of whoever deploys. */
  public grantUse(grantee: iam.IGrantable): iam.Grant {
    return allow(grantee, ['lambda:InvokeFunction'], [this.serviceToken]);
  }

  /** Allows reading the objects at the `ResultAddress` of one stack's resources, in the provider's account and Region. */
  public grantReadResults(grantee: iam.IGrantable, stackName: string): iam.Grant {
    const { account, region } = this.function.env;
    return grantPrefix(grantee, this.bucket, stackRoot(account, region, stackName), ['s3:GetObject']);
  }

  /** Also grants the calls that the spec allows. */
  private specOf(props: ChatCompletionProviderProps, slots: Slots): ProviderSpec {
    const { endpoint, endpoints: named = {}, models, maxTokens } = props;
    if (endpoint && DEFAULT_ENDPOINT in named) {
      throw new UserError(`endpoint and endpoints.${DEFAULT_ENDPOINT} have the same name; keep one of them`);
    }
    const all = { ...(endpoint && { [DEFAULT_ENDPOINT]: endpoint }), ...named };
    if (Object.keys(all).length === 0) throw new UserError('it has no endpoint; give endpoint or endpoints');
    if (models?.length === 0) throw new UserError('models is empty; list some, or leave it out to allow any');

    const endpoints = mapValues(all, (each) => {
      for (const model of models && !Token.isUnresolved(models) ? models : [undefined]) each.grantInvoke(this, model);
      const declared = slots.extract({ spec: each._spec(this), defaults: each._defaults });
      checkEndpoint(declared.spec, SLOT);
      return declared;
    });
    const limits = {
      models: models && Fn.join(',', models),
      maxTokens: wholeNumberInRange('maxTokens', maxTokens, 1, 10_000_000),
    };
    return { endpoints, ...slots.extract(limits) };
  }

  private addEnvironment(spec: ProviderSpec, slots: Slots): void {
    this.function.addEnvironment(PROVIDER_VARIABLES.bucket, this.bucket.bucketName);
    for (const { id, token, isList } of slots.all) {
      if (isList) throw new UserError("an endpoint's defaults hold a deploy-time list; give its items one by one");
      this.function.addEnvironment(PROVIDER_VARIABLES.slot + id, Token.asString(token));
    }
    const json = templateJson(spec);
    if (json.length <= MAX_INLINE_SPEC) {
      this.function.addEnvironment(PROVIDER_VARIABLES.spec, json);
      return;
    }
    const asset = jsonAsset(this, 'Spec', spec);
    grantReadAsset(this, asset);
    this.function.addEnvironment(PROVIDER_VARIABLES.specAddress, asset.s3ObjectUrl);
  }
}

import { Lazy, Resource, Stack } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { LIST_PRICES_VARIABLE, type ListPrices, listPriceKey } from '../../core/contracts/list-prices';
import { templateJson } from '../../core/contracts/resource';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { priceOf } from '../../core/providers/prices/lookup';
import type { ChatRequest } from '../../core/request/schema';
import { COMPLETIONS_PREFIX, CompletionKeys, REJECTIONS_ROOT } from '../../core/storage/layout';
import type { InfrastructureOptions } from '../infrastructure-options';
import { grantPrefix } from './grants';
import { answersBucket, bundledCode, bundledFunction } from './resources';
import { sharedOn } from './synth';
import { validationError } from './validation';

// A custom resource's ServiceToken can never change, so neither can this.
const ID = 'ChatCompletions';
const BUNDLE = 'completion';
const VERSION: string = require('cdk-chat-completions/package.json').version;
/** Of the 4 KB that Lambda allows for all variables. The handler looks up the prices that do not fit. */
const MAX_PRICES_LENGTH = 2048;

/** The function, role and bucket that a stack's completions share, even those of another copy of this package. */
export class CompletionHandler extends Construct {
  /** Returns the stack's handler, and creates it on first use. Options must match those that it was created with. */
  public static of(scope: Construct, options?: InfrastructureOptions): CompletionHandler {
    const handler = CompletionHandler.findOrCreate(scope, options ?? {});
    if (options) handler.checkSameOptions(scope, options);
    return handler;
  }

  /** Like `of`, for a completion that names a role and leaves the other options as they are. */
  public static withRole(scope: Construct, role: iam.IRole): CompletionHandler {
    const handler = CompletionHandler.findOrCreate(scope, { role });
    handler.checkSameOptions(scope, { ...handler.options, role });
    return handler;
  }

  private static findOrCreate(scope: Construct, options: InfrastructureOptions): CompletionHandler {
    const stack = Stack.of(scope);
    const handler = sharedOn(stack, 'handler', () => {
      const taken = stack.node.tryFindChild(ID);
      if (!taken) return new CompletionHandler(stack, options, scope.node.path);
      throw validationError(
        taken,
        'this id is taken by cdk-chat-completions; choose another, or upgrade the copy of release 0.1.0 that uses it',
      );
    });
    // A handler reads what earlier releases write, but not what later ones do.
    if (VERSION.localeCompare(handler.version, 'en', { numeric: true }) > 0)
      handler.upgrade(VERSION, bundledCode(BUNDLE));
    return handler;
  }

  public readonly function: lambda.Function;
  public readonly bucket: s3.IBucket;

  private version = VERSION;
  private readonly prices: ListPrices = {};
  private bootstrapBucket?: s3.IBucket;

  private constructor(
    stack: Stack,
    private readonly options: InfrastructureOptions,
    private readonly createdFor: string,
  ) {
    super(stack, ID);
    const description = "Answers this stack's ChatCompletion resources";
    const environment = { [LIST_PRICES_VARIABLE]: Lazy.uncachedString({ produce: () => templateJson(this.prices) }) };
    this.function = bundledFunction(this, { bundle: BUNDLE, description, memorySize: 512, environment }, options);
    this.bucket = answersBucket(this, options);
    grantPrefix(this.function, this.bucket, COMPLETIONS_PREFIX, ['s3:GetObject', 's3:PutObject']);
  }

  public addListPrice(endpoint: EndpointSpec, request: ChatRequest): void {
    const key = listPriceKey(endpoint, request);
    if (key in this.prices) return;
    const added = { [key]: priceOf({ endpoint }, request) ?? null };
    if (templateJson({ ...this.prices, ...added }).length <= MAX_PRICES_LENGTH) Object.assign(this.prices, added);
  }

  /**
   * Lets a gate remember its no outside the stack, unless its answers are there already. Returns the bucket's name.
   * The bucket that holds the function's code is the one place that every stack has, and that no rollback removes.
   */
  public keepRejections(name: string): string | undefined {
    if (!Resource.isOwnedResource(this.bucket) || Stack.of(this.bucket) !== Stack.of(this)) return undefined;
    const { s3Bucket } = this.cfnFunction.code as lambda.CfnFunction.CodeProperty;
    this.bootstrapBucket ??= s3.Bucket.fromBucketName(this, 'BootstrapBucket', s3Bucket as string);
    const prefix = REJECTIONS_ROOT + new CompletionKeys(name).folder;
    grantPrefix(this.function, this.bootstrapBucket, prefix, ['s3:GetObject', 's3:PutObject']);
    return s3Bucket;
  }

  private get cfnFunction(): lambda.CfnFunction {
    return this.function.node.defaultChild as lambda.CfnFunction;
  }

  private upgrade(version: string, code: lambda.Code): void {
    const { s3Location } = code.bind(new Construct(this, `Release ${version}`));
    this.cfnFunction.code = { s3Bucket: s3Location?.bucketName, s3Key: s3Location?.objectKey };
    this.version = version;
  }

  private checkSameOptions(scope: Construct, options: InfrastructureOptions): void {
    const names = Object.keys({ ...this.options, ...options }) as (keyof InfrastructureOptions)[];
    const conflicts = names.filter((name) => !isSame(this.options[name], options[name]));
    if (conflicts.length === 0) return;
    throw validationError(
      scope,
      `${conflicts.join(', ')} conflicts with the settings already fixed by ${this.createdFor}; ` +
        'call ChatCompletion.configure once per stack, before its first ChatCompletion',
    );
  }
}

/** Compares constructs by identity, and the lists and maps around them by content. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object' || Construct.isConstruct(a)) return false;
  return Object.keys({ ...a, ...b }).every((key) => isSame(Reflect.get(a, key), Reflect.get(b, key)));
}

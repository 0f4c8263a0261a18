import { Stack } from 'aws-cdk-lib';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { COMPLETIONS_PREFIX } from '../../core/storage/layout';
import type { InfrastructureOptions } from '../infrastructure-options';
import { grantPrefix } from './grants';
import { answersBucket, bundledFunction } from './resources';
import { validationError } from './validation';

// A custom resource's ServiceToken can never change, so neither can this.
const ID = 'ChatCompletions';

/** The function, role and bucket that a stack's completions share. */
export class CompletionHandler extends Construct {
  /** Returns the stack's handler, and creates it on first use. Options must match those that it was created with. */
  public static of(scope: Construct, options?: InfrastructureOptions): CompletionHandler {
    const stack = Stack.of(scope);
    const existing = stack.node.tryFindChild(ID);
    if (!existing) return new CompletionHandler(stack, options ?? {}, scope.node.path);
    if (!(existing instanceof CompletionHandler)) {
      throw validationError(existing, 'this id is taken by cdk-chat-completions; choose another');
    }
    if (options) existing.checkSameOptions(scope, options);
    return existing;
  }

  public readonly function: lambda.Function;
  public readonly bucket: s3.IBucket;

  private constructor(
    stack: Stack,
    private readonly options: InfrastructureOptions,
    private readonly createdFor: string,
  ) {
    super(stack, ID);
    const description = "Answers this stack's ChatCompletion resources";
    this.function = bundledFunction(this, { bundle: 'completion', description, memorySize: 512 }, options);
    this.bucket = answersBucket(this, options);
    grantPrefix(this.function, this.bucket, COMPLETIONS_PREFIX, ['s3:GetObject', 's3:PutObject']);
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

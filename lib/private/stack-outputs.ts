import { Annotations, CfnOutput, type CustomResource, type IResolveContext, Lazy, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { Export } from '../../core/contracts/completion';
import { type ExportedValue, exportsOf, outputsOf } from './exports';
import { sharedOn } from './synth';

const MAX_OUTPUTS = 200;
const MAX_NAME = 200;

interface OutputGroup {
  readonly owner: Construct;
  readonly outputs: CfnOutput[];
}

/** What is known once the CDK has added the outputs of cross-stack references. */
interface Layout {
  /** The default outputs that there is room for. */
  readonly names: Map<CfnOutput, string>;
  readonly exported: ExportedValue[];
}

/** An output that may be left out when the template is written. */
class DefaultOutput extends CfnOutput {
  public constructor(
    scope: Construct,
    id: string,
    value: string,
    private readonly isShown: (context: IResolveContext) => boolean,
  ) {
    super(scope, id, { value });
  }

  // The CDK has no public way to drop an output after Aspects have run.
  public override _toCloudFormation(): object {
    return Lazy.uncachedAny({ produce: (context) => (this.isShown(context) ? super._toCloudFormation() : {}) });
  }
}

/** The default outputs of a stack's completions and jobs. They are renamed or left out to make room for the user's. */
export class StackOutputs {
  public static of(scope: Construct): StackOutputs {
    const stack = Stack.of(scope);
    return sharedOn(stack, 'outputs', () => new StackOutputs(stack));
  }

  private readonly groups: OutputGroup[] = [];
  private layout?: Layout;

  private constructor(private readonly stack: Stack) {}

  /** Adds an output for each value, named like `ReviewAnswer`. */
  public add(owner: Construct, values: Record<string, string>): void {
    const outputs = Object.entries(values).map(([name, value]) => {
      const isShown = (context: IResolveContext): boolean => this.layoutIn(context)?.names.has(output) ?? true;
      const output: CfnOutput = new DefaultOutput(owner, `${name}Output`, value, isShown);
      const produce = (context: IResolveContext) => this.layoutIn(context)?.names.get(output) ?? this.plainName(output);
      output.overrideLogicalId(Lazy.uncachedString({ produce }));
      return output;
    });
    this.groups.push({ owner, outputs });
  }

  /** The exports that hold a resource's attributes. */
  public exportsOf(resource: CustomResource, context: IResolveContext): Export[] {
    const exported = this.layoutIn(context)?.exported ?? [];
    const id = exported.length > 0 && this.stack.resolve(resource.ref).Ref;
    return exported
      .map((value) => ({ ...value, attributes: value.attributes.flatMap(([of, name]) => (of === id ? [name] : [])) }))
      .filter(({ attributes }) => attributes.length > 0);
  }

  /** Worked out once in each synth, and undefined until references are resolved. */
  private layoutIn({ preparing }: IResolveContext): Layout | undefined {
    if (preparing) this.layout = undefined;
    else if (!this.layout) {
      // In two steps, as finding the exports may ask for an output's name.
      this.layout = { names: this.chooseNames(), exported: [] };
      this.layout = { ...this.layout, exported: exportsOf(this.stack) };
    }
    return this.layout;
  }

  private plainName(output: CfnOutput): string {
    const path = output.node.path.slice(this.stack.node.path.length, -'Output'.length);
    return path.replace(/[^A-Za-z0-9]/g, '').slice(-MAX_NAME);
  }

  private chooseNames(): Layout['names'] {
    const ours = new Set(this.groups.flatMap((group) => group.outputs));
    const users = outputsOf(this.stack).filter((output) => !ours.has(output));
    const taken = new Set<string>(users.map((output) => this.stack.resolve(output.logicalId)));
    const names: Layout['names'] = new Map();
    for (const { owner, outputs } of this.groups) {
      if (outputs.length > 0 && taken.size + outputs.length > MAX_OUTPUTS) {
        Annotations.of(owner).addWarningV2(
          'cdk-chat-completions:tooManyOutputs',
          `Its default outputs are left out, as a stack holds only ${MAX_OUTPUTS}; set outputs to false where you need none`,
        );
        continue;
      }
      for (const output of outputs) {
        const plain = this.plainName(output);
        const name = taken.has(plain) ? `${plain}${output.node.addr.slice(2, 10).toUpperCase()}` : plain;
        names.set(output, name);
        taken.add(name);
      }
    }
    return names;
  }
}

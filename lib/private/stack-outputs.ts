import { Annotations, CfnOutput, type CustomResource, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { onSynth } from './synth';

const MAX_OUTPUTS = 200;
const MAX_NAME = 200;

interface OutputGroup {
  readonly owner: Construct;
  /** The resource that gives its answer. A job has none. */
  readonly resource?: CustomResource;
  outputs: CfnOutput[];
}

const byStack = new WeakMap<Stack, StackOutputs>();

/** The default outputs of a stack's completions and jobs. They are renamed or left out to make room for the user's. */
export class StackOutputs {
  public static of(scope: Construct): StackOutputs {
    const stack = Stack.of(scope);
    const outputs = byStack.get(stack) ?? new StackOutputs(stack);
    byStack.set(stack, outputs);
    return outputs;
  }

  private readonly groups: OutputGroup[] = [];

  private constructor(private readonly stack: Stack) {
    onSynth(stack, () => {
      const defaultOutputs = new Set(this.groups.flatMap((group) => group.outputs));
      const userOutputs = this.stack.node
        .findAll()
        .filter((child) => child instanceof CfnOutput)
        .filter((output) => !defaultOutputs.has(output) && output.stack === this.stack);
      this.avoidConflictsWith(userOutputs);
      this.warnAboutExports(userOutputs);
    });
  }

  /** Adds an output for each value, named like `ReviewAnswer`. */
  public add(owner: Construct, values: Record<string, string>, resource?: CustomResource): void {
    const outputs = Object.entries(values).map(([name, value]) => new CfnOutput(owner, `${name}Output`, { value }));
    this.groups.push({ owner, resource, outputs });
    for (const output of outputs) output.overrideLogicalId(this.nameOf(output));
  }

  private nameOf(output: CfnOutput): string {
    const path = output.node.path.slice(this.stack.node.path.length, -'Output'.length);
    return path.replace(/[^A-Za-z0-9]/g, '').slice(-MAX_NAME);
  }

  private avoidConflictsWith(userOutputs: CfnOutput[]): void {
    const taken = new Set<string>(userOutputs.map((output) => this.stack.resolve(output.logicalId)));
    for (const group of this.groups) {
      const { owner, outputs } = group;
      if (outputs.length > 0 && taken.size + outputs.length > MAX_OUTPUTS) {
        for (const output of outputs) owner.node.tryRemoveChild(output.node.id);
        group.outputs = [];
        Annotations.of(owner).addWarningV2(
          'cdk-chat-completions:tooManyOutputs',
          `Its default outputs are left out, as a stack holds only ${MAX_OUTPUTS}; set outputs to false where you need none`,
        );
      }
      for (const output of group.outputs) {
        const plain = this.nameOf(output);
        const name = taken.has(plain) ? `${plain}${output.node.addr.slice(2, 10).toUpperCase()}` : plain;
        output.overrideLogicalId(name);
        taken.add(name);
      }
    }
  }

  private warnAboutExports(userOutputs: CfnOutput[]): void {
    const exported = userOutputs
      .filter((output) => output.exportName)
      .map((output) => this.stack.resolve(output.value));
    if (exported.length === 0) return;
    const text = JSON.stringify(exported);
    for (const { owner, resource } of this.groups) {
      if (!resource || !text.includes(`"${this.stack.resolve(resource.ref).Ref}"`)) continue;
      Annotations.of(owner).addWarningV2(
        'cdk-chat-completions:exportedAnswer',
        'Its answer is exported, and an export cannot change while it is imported, so the next edit will fail to deploy. ' +
          'Set the context @aws-cdk/core:defaultCrossStackReferences to "weak", or pass the answer through an SSM parameter',
      );
    }
  }
}

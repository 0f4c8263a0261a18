import { CfnOutput, type Stack } from 'aws-cdk-lib';

/** An exported value, as far as it is attributes joined by fixed text. */
export interface ExportedValue {
  readonly output: string;
  /** Each as a logical id and an attribute's name. */
  readonly attributes: [string, string][];
  readonly fixedLength: number;
}

export function outputsOf(stack: Stack): CfnOutput[] {
  return stack.node
    .findAll()
    .filter((child): child is CfnOutput => child instanceof CfnOutput && child.stack === stack);
}

/** What a stack exports, itself or through the stacks that it is nested in. */
export function exportsOf(stack: Stack): ExportedValue[] {
  const { nestedStackParent: parent, nestedStackResource } = stack;
  const id = parent?.resolve(nestedStackResource?.logicalId);
  const throughParent = (parent ? exportsOf(parent) : [])
    .flatMap(({ attributes }) => attributes)
    .flatMap(([target, attribute]) => (target === id ? [attribute] : []));
  const nameOf = (output: CfnOutput): string => stack.resolve(output.logicalId);
  return outputsOf(stack)
    .filter(
      (output) =>
        output.exportName || (throughParent.length > 0 && throughParent.includes(`Outputs.${nameOf(output)}`)),
    )
    .map((output) => {
      const parts = partsOf(stack.resolve(output.value));
      return {
        output: nameOf(output),
        attributes: parts.filter((part) => typeof part !== 'string'),
        fixedLength: parts.filter((part) => typeof part === 'string').join('').length,
      };
    });
}

function partsOf(value: unknown): (string | [string, string])[] {
  if (typeof value === 'string') return [value];
  const { 'Fn::GetAtt': attribute, 'Fn::Join': [separator, items] = [] } = Object(value);
  if (Array.isArray(attribute)) return [attribute as [string, string]];
  return Array.isArray(items) ? items.flatMap((item, index) => [index > 0 ? separator : '', ...partsOf(item)]) : [];
}

import { CaseTag, IfTag, Output, type Template, TypeGuards, toValueSync, UnlessTag, Value } from 'liquidjs';
import { liquid } from './liquid';

type Argument = ReturnType<NonNullable<Template['arguments']>> extends Iterable<infer Each> ? Each : never;

/** The nodes, and all that are inside them. */
export function allNodes(nodes: Template[]): Template[] {
  return nodes.flatMap((node) => [node, ...allNodes(childrenOf(node))]);
}

/** Liquid would quietly take `{{ first name }}` for one of its words, and the column in `{{ 2024 }}` for a number. */
export function checkPlaceholder(node: Template): void {
  if (!(node instanceof Output)) return;
  const tokens = node.value.initial.postfix;
  const looseWords = tokens.length > 1 && !tokens.some(TypeGuards.isOperatorToken);
  const bareLiteral = tokens.every((token) => TypeGuards.isNumberToken(token) || TypeGuards.isLiteralToken(token));
  if (looseWords || (bareLiteral && !hasFilters(node))) throw new Error(`${node.token.getText()} names no value`);
}

/** Liquid ends each placeholder with the filter that makes it text, unless its last one is raw, as `attach` is. */
export function hasFilters({ value: { filters } }: Output): boolean {
  return filters.length > 1 || filters[0]?.raw === true;
}

/** Whether the node uses `attach`, which must be a placeholder's last filter. */
export function attaches(node: Template): boolean {
  const filters = argumentsOf(node).flatMap((argument) => (argument instanceof Value ? argument.filters : []));
  const index = filters.findIndex(({ name }) => name === 'attach');
  if (index === -1) return false;
  if (node instanceof Output && index === filters.length - 1) return true;
  throw new Error('attach must be the last filter of a placeholder, as in {{ photo | attach }}');
}

/** The names that are used with no `default`, outside any condition that tests them. */
export function namesUsedBare(nodes: Template[]): string[] {
  return nodes.flatMap((node) => {
    const inside = namesUsedBare(childrenOf(node));
    const own = argumentsOf(node);
    if (!(node instanceof IfTag || node instanceof UnlessTag || node instanceof CaseTag))
      return [...namesIn(node, own.flatMap(withoutDefaulted)), ...inside];
    const tested = namesIn(node, own);
    return inside.filter((name) => !tested.includes(name));
  });
}

/** Of a value with a `default`, only what its filters are given must exist. */
function withoutDefaulted(argument: Argument): Argument[] {
  if (!(argument instanceof Value) || !argument.filters.some(({ name }) => name === 'default')) return [argument];
  return argument.filters
    .flatMap(({ args }) => args.map((each) => (Array.isArray(each) ? each[1] : each) ?? []))
    .flat();
}

function namesIn({ token }: Template, values: Argument[]): string[] {
  return liquid.globalVariablesSync([{ token, render() {}, arguments: () => values }], { partials: false });
}

function argumentsOf(node: Template): Argument[] {
  return [...(node.arguments?.() ?? [])];
}

function childrenOf(node: Template): Template[] {
  return node.children ? toValueSync(node.children(false, true)) : [];
}

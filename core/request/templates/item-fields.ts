import { ForTag, Output, type Template } from 'liquidjs';
import { allNodes } from './analysis';
import { liquid } from './liquid';

export interface ItemFields {
  readonly names: string[];
  /** Set where the items are also used in ways that may read any field, as in `{{ rows | json }}`. */
  readonly mayReadOthers: boolean;
}

/** The fields that templates read of the items in the list of this name. */
export function itemFields(templates: Template[][], list: string): ItemFields {
  const fields = templates.flatMap((nodes) => fieldsIn(nodes, list));
  return {
    names: [...new Set(fields.filter((field) => typeof field === 'string'))],
    mayReadOthers: fields.some((field) => typeof field !== 'string'),
  };
}

/** Anything but a name stands for a use that is not understood. */
function fieldsIn(nodes: Template[], list: string): unknown[] {
  const { variables } = liquid.analyzeSync(nodes, { partials: false });
  const usesOf = (name: string) => (Object.hasOwn(variables, name) && variables[name]) || [];
  const all = allNodes(nodes);
  const loops = all.filter((node) => node instanceof ForTag).filter(({ collection }) => collection.getText() === list);
  const filters = all.flatMap((node) =>
    node instanceof Output && node.value.initial.postfix[0]?.getText() === list ? node.value.filters.slice(0, 1) : [],
  );
  const counted = filters.filter(({ name }) => name === 'size');
  const mapped = filters.flatMap(({ name, args: [field] }) => (name === 'map' ? [Object(field).content] : []));
  const uses = usesOf(list).filter(({ segments }) => segments[1] !== 'size');
  return [
    ...loops.flatMap(({ variable }) => usesOf(variable).map(({ segments }) => segments[1])),
    ...mapped.map((path) => (typeof path === 'string' ? path.split('.')[0] : undefined)),
    ...(uses.length > loops.length + counted.length + mapped.length ? [undefined] : []),
  ];
}

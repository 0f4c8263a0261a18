import type * as z from 'zod';
import { fold, namesOf } from './spelling';

/** What the schema accepts at one place, with the branches of its unions merged. */
export interface Outline {
  readonly scalars: Set<'string' | 'number' | 'boolean'>;
  /** Fixed words, by their folded spelling. */
  readonly words: Map<string, string>;
  /** Known keys, by their folded spelling. */
  readonly fields: Map<string, { readonly name: string; readonly outline: Outline }>;
  /** Set where a list is accepted. */
  items?: Outline;
  /** Set where a map with keys of the user's own is accepted. */
  values?: Outline;
}

export function outlineOf(schema: z.core.$ZodType, outline: Outline = emptyOutline()): Outline {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'string':
    case 'number':
    case 'boolean':
      outline.scalars.add(def.type);
      break;
    case 'enum':
    case 'literal':
      for (const word of schema._zod.values ?? []) outline.words.set(fold(String(word)), String(word));
      break;
    case 'optional':
      outlineOf(def.innerType, outline);
      break;
    case 'union':
      for (const option of def.options) outlineOf(option, outline);
      break;
    case 'array':
      outline.items = outlineOf(def.element, outline.items);
      break;
    case 'record':
      outline.values = outlineOf(def.valueType, outline.values);
      break;
    case 'object':
      for (const [name, inner] of Object.entries(def.shape)) {
        const field = { name, outline: outlineOf(inner, outline.fields.get(fold(name))?.outline) };
        for (const spelling of namesOf(name)) outline.fields.set(fold(spelling), field);
      }
  }
  return outline;
}

function emptyOutline(): Outline {
  return { scalars: new Set(), words: new Map(), fields: new Map() };
}

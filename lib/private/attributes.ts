import { hash } from 'node:crypto';
import type { Attribute } from '../../core/contracts/completion';
import { pascalCase } from '../../core/request/spelling';
import { describeAttribute } from '../../core/results/attributes';

/** An attribute's name in the reply. Templates hold these names, so they must not change. */
export function attributeName(attribute: Attribute): string {
  const description = describeAttribute(attribute);
  if (description === attribute.of) return attribute.of === 'verdict' ? 'VerdictStatus' : pascalCase(description);
  const readable = pascalCase(description.replace(/[^A-Za-z0-9]+/g, '_').replace(/_$/, ''));
  return `${readable.slice(0, 40)}${hash('sha256', description).slice(0, 6)}`;
}

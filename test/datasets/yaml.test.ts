import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readPropertiesFile } from '../../core/request/file';
import { userError } from './support';

const scratch = mkdtempSync(join(tmpdir(), 'yaml-'));
afterAll(() => rmSync(scratch, { recursive: true }));

function readMessage(message) {
  const path = join(scratch, 'p.yaml');
  writeFileSync(path, `Messages:\n  - ${message}\n`);
  return readPropertiesFile(path).Messages[0];
}

test.each([
  'content: {{ text }}',
  'content: {{ text | truncate: 9 }}',
  'content: {{ text }} in French',
  'content: {% if a %}b{% endif %}',
  'content: Translate: {{ text }}',
  "content: Here's one: {{ text }}",
  '{ role: user, content: Say {{ text }} }',
  '{ "role": "user", "content": {{ text }} }',
  '{{ conversation }}',
  'content: ticket #{{ id }}',
  'content: {{ a }} ticket #1 is {{ text }}',
  'content: ticket #1 is {{ text }}',
  'content: #{{ id }}',
  'content: ticket\n      #{{ id }}',
])('the unquoted %j is refused', (message) => {
  expect(() => readMessage(message)).toThrow(userError(/p.yaml, line 2: .*Put quotes around it/));
});

test.each([
  ['content: Say {{ text }} # a note', 'Say {{ text }}'],
  ['content: "#{{ id }}" # or {{ name }}', '#{{ id }}'],
  ['content: a\n    # content: {{ old }}', 'a'],
  ['content: |\n      ticket #{{ id }}', 'ticket #{{ id }}\n'],
])('%j is read', (message, content) => {
  expect(readMessage(message)).toEqual({ content });
});

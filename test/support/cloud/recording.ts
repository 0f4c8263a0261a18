// With RECORDED_CALLS set to a folder, the fake cloud writes there what test/independent has others judge.
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const isRecording = Boolean(process.env.RECORDED_CALLS);

/** Stores one of each kind of thing: those that differ only in ids, times and counts are the same kind. */
export function record(type: 'call' | 'machine', thing: object) {
  if (!isRecording) return;
  const kind = hash('sha1', JSON.stringify(thing).replace(/[0-9a-f]{4,}|\d+/g, '0'));
  const path = join(process.env.RECORDED_CALLS as string, `${type}-${kind}.json`);
  if (existsSync(path)) return;
  // Other test processes may be writing the same.
  const draft = join(dirname(path), `draft-${process.pid}`);
  writeFileSync(draft, JSON.stringify({ test: expect.getState().currentTestName, ...thing }));
  renameSync(draft, path);
}

export function recorded(folder: string, type: 'call' | 'machine'): any[] {
  return readdirSync(folder)
    .filter((name) => name.startsWith(type))
    .map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
}

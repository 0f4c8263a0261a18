import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, Stage, Token } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { ENTRIES_FOLDER, ENTRY_VERSION, type Entry } from '../../core/contracts/assembly';

type EntryDetails<Each = Entry> = Each extends Entry ? Omit<Each, 'version' | 'path' | 'stage' | 'stack'> : never;

/** For each app, its constructs in the order that they were first written. */
const written = new WeakMap<IConstruct, IConstruct[]>();

/** Validation is the CDK's one public hook that runs after cross-stack references are resolved. */
export function onSynth(construct: IConstruct, action: () => void): void {
  construct.node.addValidation({
    validate() {
      action();
      return [];
    },
  });
}

/** Writes the construct's spec to the cloud assembly, for `run` and `plan`. */
export function writeAssemblyEntry(construct: IConstruct, details: EntryDetails): void {
  const app = construct.node.root as Stage;
  const folder = join(app.outdir, ENTRIES_FOLDER);
  const order = written.get(app) ?? [];
  if (order.length === 0) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    written.set(app, order);
  }
  if (!order.includes(construct)) order.push(construct);
  const { path } = construct.node;
  const { stackName, region } = Stack.of(construct);
  const stack = { name: ifKnown(stackName), region: ifKnown(region) };
  const entry: Entry = { version: ENTRY_VERSION, path, stage: Stage.of(construct)?.node.path ?? '', stack, ...details };
  writeFileSync(join(folder, `${String(order.indexOf(construct)).padStart(5, '0')}.json`), JSON.stringify(entry));
}

function ifKnown(text: string): string | undefined {
  return Token.isUnresolved(text) ? undefined : text;
}

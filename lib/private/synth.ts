import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnResource, type IResolveContext, Lazy, Stack, Stage, Token } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { ENTRIES_FOLDER, ENTRY_VERSION, type Entry } from '../../core/contracts/assembly';

type EntryDetails<Each = Entry> = Each extends Entry ? Omit<Each, 'version' | 'path' | 'stage' | 'stack'> : never;

/** One value for each construct, which every copy of this package in the app shares. */
export function sharedOn<Value>(construct: IConstruct, name: string, create: () => Value): Value {
  const symbol = Symbol.for(`cdk-chat-completions.${name}`);
  if (!(symbol in construct)) Object.defineProperty(construct, symbol, { value: create() });
  return Reflect.get(construct, symbol);
}

/**
 * Runs `action` each time that the CDK resolves the construct's first resource: after all Aspects while it looks for
 * references (`preparing`), and again as it writes the template. A token is the CDK's one public hook for both.
 */
export function onResolve(construct: IConstruct, name: string, action: (context: IResolveContext) => void): void {
  const resource = construct.node.findAll().find(CfnResource.isCfnResource) as CfnResource;
  // An override that resolves to nothing leaves no trace in the template.
  resource.addOverride(
    `${name}${construct.node.addr}`,
    Lazy.uncachedAny({ produce: (context) => void action(context) }),
  );
}

/** Runs `action` as the construct's template is written, when every value is final. */
export function onSynth(construct: IConstruct, action: () => void): void {
  onResolve(construct, 'Synth', ({ preparing }) => preparing || action());
}

/** Writes the construct's spec to the cloud assembly, for `run` and `plan`. */
export function writeAssemblyEntry(construct: IConstruct, details: EntryDetails): void {
  const app = construct.node.root as Stage;
  const folder = join(app.outdir, ENTRIES_FOLDER);
  const numbers = sharedOn(app, 'entries', () => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    return new Map<IConstruct, number>();
  });
  const number = numbers.get(construct) ?? numbers.size;
  numbers.set(construct, number);
  const { path } = construct.node;
  const { stackName, region } = Stack.of(construct);
  const stack = { name: ifKnown(stackName), region: ifKnown(region) };
  const entry: Entry = { version: ENTRY_VERSION, path, stage: Stage.of(construct)?.node.path ?? '', stack, ...details };
  writeFileSync(join(folder, `${String(number).padStart(5, '0')}.json`), JSON.stringify(entry));
}

function ifKnown(text: string): string | undefined {
  return Token.isUnresolved(text) ? undefined : text;
}

import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { localDataset } from '../../core/datasets/local';
import type { SourceFile } from '../../core/datasets/rows';
import type { Target } from '../../core/engine/forget/target';
import { UserError } from '../../core/errors';
import { FolderStore } from '../../core/storage/folder-store';
import { jobRoot } from '../../core/storage/layout';
import type { Scope } from './scope';

/** Every job and batch in a state folder. `name` is a job's name or construct path. */
export async function localScope(state: string, name: string | undefined): Promise<Scope> {
  if (!statSync(state, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(`${state} is not a folder; give --state the folder that the runs used`);
  const all: Target[] = [];
  for (const kind of ['jobs/', 'batch/'])
    for (const folder of await new FolderStore(state).folders(kind)) all.push(targetAt(state, `${kind}${folder}/`));
  const named = name === undefined ? undefined : all.filter(({ root }) => root === jobRoot(name));
  if (named?.length === 0)
    throw new UserError(`${state} has no job ${name}; give its whole path, such as Shop/Triage, or name no job`);
  return {
    all,
    named,
    leaseOptions: () => ({}),
    unreachable: ['results, failed rows, reports and JUnit files that were written outside the state folder'],
    async eraseLeftovers(targets, isDryRun) {
      // A comparison's page quotes rows and is easily made again. A draft is a write that a kill cut short.
      const drafts = targets.flatMap(({ store }) =>
        readdirSync(store.address(''), { recursive: true, encoding: 'utf8' })
          .filter((key) => key.endsWith('.draft') && !key.startsWith('lock'))
          .map((key) => store.address(key)),
      );
      const paths = [...drafts, join(state, 'comparison.html')].filter((path) => existsSync(path));
      if (!isDryRun) for (const path of paths) rmSync(path, { force: true });
      return paths;
    },
  };
}

function targetAt(state: string, root: string): Target {
  const store = new FolderStore(join(state, root));
  const outputs = readdirSync(store.address('')).filter((key) => /^results\./.test(key) && !key.endsWith('.draft'));
  return { label: basename(root), root, store, outputs, open: (key) => openFile(store.address(key)) };
}

export async function openFile(path: string): Promise<SourceFile> {
  const { files, folder } = await localDataset(path);
  if (folder) throw new UserError(`${path} is a folder; name a file of results`);
  return files[0] as SourceFile;
}

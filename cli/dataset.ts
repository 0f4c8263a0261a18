import type { RunSpec } from '../core/contracts/run';
import type { Dataset } from '../core/datasets/dataset';
import { localDataset } from '../core/datasets/local';
import { datasetOptionsOf, type SpellOption } from '../core/datasets/options';
import { UserError } from '../core/errors';
import type { ReadFlags, RowFlags } from './batch-options';

const spellAsFlag: SpellOption = (name, value) =>
  `--${name} ${/^[\w.-]+$/.test(value) ? value : JSON.stringify(value)}`;

/** A local dataset whose messages name flags. With `isCopy`, no file is beside it. */
export function openDataset(path: string, flags: ReadFlags, isCopy = false): Promise<Dataset> {
  const { attachmentRoot } = flags;
  return localDataset(path, { ...datasetOptionsOf(flags), spellOption: spellAsFlag, attachmentRoot, isCopy });
}

export function rowChoiceOf(flags: RowFlags): Pick<RunSpec, 'where' | 'groupBy' | 'firstRows' | 'sample'> {
  const { where, groupBy, first, random, seed } = flags;
  if (random === undefined && seed !== undefined)
    throw new UserError("--seed picks a sample of rows; add --random N, or set the model's Seed in the properties");
  const sample = random === undefined ? undefined : { rows: random, seed: seed ?? 0 };
  return { where, groupBy, firstRows: first, sample };
}

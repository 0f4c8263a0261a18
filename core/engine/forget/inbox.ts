import { INBOX_PREFIX } from '../../contracts/start-input';
import { formatOfName } from '../../datasets/formats';
import { datasetOptionsOf } from '../../datasets/options';
import { readDataset } from '../../datasets/read';
import { UserError } from '../../errors';
import { asText } from '../../providers/replies/fields';
import { JobFiles } from '../../storage/job-files';
import type { Edits } from './edits';

/** Removes the posted datasets that have one of these rows, also where no run has read them. Returns those ids. */
export async function eraseInInbox(edits: Edits, ids: ReadonlySet<string>): Promise<string[]> {
  const { store, target } = edits;
  const { dataset = {}, run } = (await new JobFiles(store).findDeployed())?.spec ?? {};
  const column = run?.idColumn || 'id';
  const options = { ...datasetOptionsOf(dataset), folder: false, columns: [], optionalColumns: [column] };
  const matched: string[] = [];
  for (const { key } of await store.list(INBOX_PREFIX)) {
    const found = [...ids].filter((id) => key.endsWith(`/${id}`));
    try {
      for await (const rows of (options.format ?? formatOfName(key))
        ? readDataset([await target.open(key)], options)
        : [])
        found.push(
          ...rows.map((row) => ('values' in row ? asText(row.values[column] ?? '') : '')).filter((id) => ids.has(id)),
        );
    } catch (error) {
      // What is no dataset has no rows.
      if (!(error instanceof UserError)) throw error;
    }
    if (found.length > 0) await edits.remove(key);
    matched.push(...found);
  }
  return matched;
}

import { localDataset } from '../../core/datasets/local';
import { readDataset } from '../../core/datasets/read';

/** The rows of a file in any result format. */
export async function rowsIn(path) {
  const dataset = await localDataset(path, {});
  const rows = [];
  for await (const batch of readDataset(dataset.files, dataset)) rows.push(...batch.map((row) => row.values));
  return rows;
}

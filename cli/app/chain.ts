import type { Entry, JobEntry } from '../../core/contracts/assembly';
import type { ResultFormat, RunSpec } from '../../core/contracts/run';
import { requestMaker } from '../../core/engine/prepare/requests';
import type { JsonObject } from '../../core/json';
import type { ChatRequest } from '../../core/request/schema';
import type { RowResult } from '../../core/results/columns';
import { resultFile } from '../../core/results/result-file';
import { declaredShape } from '../../core/results/shape';
import { jobRoot, resultsPartName } from '../../core/storage/layout';
import { scratchPath } from '../runs/pipes';
import { placeOf } from '../runs/run-here';

/** By their roots, the results that jobs have given so far on this machine. */
export type LocalResults = Map<string, { readonly path: string; readonly run: string }>;

/** The jobs of the app whose results an entry reads. A variable that is given stands in for its input. */
export function earlierJobs(entry: Entry, entries: Entry[], given: JsonObject = {}): JobEntry[] {
  if (entry.kind !== 'job') return [];
  const { dataset, inputs } = entry.spec;
  const read = Object.entries(inputs).map(
    ([name, input]) => !Object.hasOwn(given, name) && 'root' in input && input.root,
  );
  return entries
    .filter((other) => other.kind === 'job')
    .filter(({ path, spec }) => path !== entry.path && [dataset?.resultsOf, ...read].includes(jobRoot(spec.name)));
}

/** Results that no run wrote, for the next job to read: a sample, or the answers that are stored. Returns their path. */
export async function writeStandIn(spec: RunSpec, own: ResultFormat, rows: RowResult[]): Promise<string> {
  // The types of Parquet's carried columns are known only to a run.
  const format = own === 'parquet' ? 'flat' : own;
  const path = scratchPath(resultsPartName(0, format));
  const carried = [...new Set(rows.flatMap((row) => Object.keys(row.carried ?? {})))];
  const shape = declaredShape(spec, requestMaker(spec).shared as ChatRequest, carried);
  const file = await resultFile(placeOf(path), format, shape);
  file.open();
  for (const row of rows) await file.write([row]);
  await file.close();
  return path;
}

import type { RunSpec } from '../../contracts/run';
import { chooseFiles, type DatasetFormat } from '../../datasets/formats';
import { readDataset } from '../../datasets/read';
import type { Row, SourceFile } from '../../datasets/rows';
import { UserError } from '../../errors';
import type { JsonObject } from '../../json';
import { asText } from '../../providers/replies/fields';
import type { RowFacts } from '../../storage/lines';
import type { RequestMaker, RowRequest } from './requests';

export interface Dataset {
  readonly files: SourceFile[];
  readonly folder: boolean;
  readonly format?: DatasetFormat;
}

/** A row with its request, or else with a error among its facts. */
export interface PlannedRow {
  readonly facts: RowFacts;
  readonly made?: RowRequest;
}

/** A run's rows, from row `start` on. With no dataset there is one row, which has no columns. */
export async function* plannedRows(
  spec: RunSpec,
  maker: RequestMaker,
  dataset: Dataset | undefined,
  start = 0,
): AsyncIterable<PlannedRow[]> {
  if (!dataset) {
    if (maker.columns?.length)
      throw new UserError(`Nothing fills ${maker.columns.join(', ')}; give each as a variable of the run`);
    if (start === 0) yield [{ facts: { id: '1', expectations: maker.expectationsOf({}) }, made: maker.requestOf({}) }];
    return;
  }
  const { firstRows = Number.POSITIVE_INFINITY } = spec;
  const namedByFile = chooseFiles(dataset.files, dataset).format === 'documents';
  let count = start;
  for await (const rows of readDataset(dataset.files, { ...dataset, columns: maker.columns, skipRows: start })) {
    yield rows.slice(0, firstRows - count).map((row) => {
      count++;
      return plan(spec, maker, row, namedByFile ? row.file : String(count));
    });
    if (count >= firstRows) return;
  }
}

function plan({ carry }: RunSpec, maker: RequestMaker, row: Row, defaultId: string): PlannedRow {
  const at = (error: string): string => `${row.file}, line ${row.line}: ${error}`;
  // Among the user's own ids, a row's number could be taken for another row's id.
  const placeId = maker.idColumn === undefined ? defaultId : `${row.file}:${row.line}`;
  if ('error' in row) return { facts: { id: placeId, error: at(row.error) } };
  const { values } = row;
  const id = (maker.idColumn !== undefined && asText(values[maker.idColumn] ?? '')) || placeId;
  const carried: JsonObject | undefined = carry?.length
    ? Object.fromEntries(carry.map((name) => [name, values[name]]))
    : undefined;
  try {
    return { made: maker.requestOf(values), facts: { id, carried, expectations: maker.expectationsOf(values) } };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { facts: { id, carried, error: at(error.message) } };
  }
}

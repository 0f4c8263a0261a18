import type { RunSpec } from '../../contracts/run';
import type { Dataset } from '../../datasets/dataset';
import { chooseFiles } from '../../datasets/formats';
import { readDataset } from '../../datasets/read';
import type { Row } from '../../datasets/rows';
import { UserError } from '../../errors';
import type { JsonObject } from '../../json';
import { asText } from '../../providers/replies/fields';
import type { RowFacts } from '../../storage/lines';
import type { RequestMaker, RowRequest } from './requests';

/** A row with its request, or else with an error among its facts. */
export interface PreparedRow {
  readonly facts: RowFacts;
  readonly rendered?: RowRequest;
}

/** A run's rows, from row `start` on. With no dataset there is one row, which has no columns. */
export async function* preparedRows(
  spec: RunSpec,
  maker: RequestMaker,
  dataset: Dataset | undefined,
  start = 0,
): AsyncIterable<PreparedRow[]> {
  if (!dataset) {
    if (maker.columns?.length)
      throw new UserError(`Nothing fills ${maker.columns.join(', ')}; give each as a variable of the run`);
    if (start === 0)
      yield [{ facts: { id: '1', expectations: maker.expectationsOf({}) }, rendered: maker.requestOf({}) }];
    return;
  }
  const { firstRows = Number.POSITIVE_INFINITY } = spec;
  const namedByFile = chooseFiles(dataset.files, dataset).format === 'documents';
  let count = start;
  for await (const rows of readDataset(dataset.files, { ...dataset, columns: maker.columns, skipRows: start })) {
    yield rows.slice(0, firstRows - count).map((row) => {
      count++;
      return prepareRow(spec, maker, row, namedByFile ? row.file : String(count));
    });
    if (count >= firstRows) return;
  }
}

function prepareRow({ carry }: RunSpec, maker: RequestMaker, row: Row, defaultId: string): PreparedRow {
  const withPlace = (error: string): string => `${row.file}, line ${row.line}: ${error}`;
  // Among the user's own ids, a row's number could be taken for another row's id.
  const placeId = maker.idColumn === undefined ? defaultId : `${row.file}:${row.line}`;
  if ('error' in row) return { facts: { id: placeId, error: withPlace(row.error) } };
  const { values } = row;
  const id = (maker.idColumn !== undefined && asText(values[maker.idColumn] ?? '')) || placeId;
  const carried: JsonObject | undefined = carry?.length
    ? Object.fromEntries(carry.map((name) => [name, values[name]]))
    : undefined;
  try {
    return { rendered: maker.requestOf(values), facts: { id, carried, expectations: maker.expectationsOf(values) } };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { facts: { id, carried, error: withPlace(error.message) } };
  }
}

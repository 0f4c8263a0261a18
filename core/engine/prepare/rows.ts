import pMap from 'p-map';
import type { RunSpec } from '../../contracts/run';
import { ALL_COLUMNS, carriedColumns } from '../../contracts/templates';
import { refuseWithoutRoot } from '../../datasets/attached-files';
import { namesFor } from '../../datasets/columns';
import type { Dataset } from '../../datasets/dataset';
import { chooseFiles } from '../../datasets/formats';
import type { NumberedRow, Row } from '../../datasets/rows';
import { UserError } from '../../errors';
import { type JsonObject, listNames } from '../../json';
import { asText } from '../../providers/replies/fields';
import { rerunOf } from '../../results/rerun';
import type { RowFacts } from '../../storage/lines';
import { Attacher } from './attach';
import { chosenRows, type RowChoice } from './chosen-rows';
import type { SeenColumns } from './columns';
import type { RowRequests } from './other-caps';
import { type RequestMaker, type RowRequest, requestMaker } from './requests';

const FILES_AT_ONCE = 8;
/** Few, as a Parquet row's files are copied into its request. */
const ATTACHING_ROWS_PER_BATCH = 32;
const NO_VALUES =
  'The file of failed rows lacks its values, as they were unreadable or binary. Run the original dataset again.';
const NOT_AN_INPUT =
  'The file of failed rows has only the input columns that its run read or carried. Run the original dataset again.';

/** A row with its request, or else with an error among its facts. */
export interface PreparedRow {
  readonly facts: RowFacts;
  readonly rendered?: RowRequest;
  /** Set where the dataset names it, or a group's members, by more than a number. */
  readonly hasOwnId?: boolean;
  /** Its values, where it could be read. */
  readonly values?: JsonObject;
  /** The ids of the rows that it was made from: a group's members, or an earlier job's row. */
  readonly members?: string[];
  /** Set where the id is a value of the row, which another row might have too. */
  readonly idPlace?: Pick<Row, 'file' | 'line'>;
}

type InputRow = NumberedRow & { readonly isRerun?: boolean };

/** A run's rows. With no dataset there is one row, which has no columns. */
export async function* preparedRows(
  spec: RunSpec,
  maker: RequestMaker,
  dataset: Dataset | undefined,
  choice: RowChoice & { readonly columns?: SeenColumns } = {},
): AsyncIterable<PreparedRow[]> {
  const attacher = new Attacher(spec, dataset?.readAttachment);
  if (!dataset) {
    const { columns = [] } = maker.reads;
    if (columns.length > 0)
      throw new UserError(`Nothing fills ${columns.join(', ')}; give each as a variable of the run`);
    if (choice.start) return;
    const rendered = (await maker.attachedRequestOf?.({}, attacher)) ?? maker.requestOf({});
    yield [{ facts: { id: '1', expectations: maker.expectationsOf({}) }, rendered }];
    return;
  }
  maker.checkReadsRows();
  const { attachedRequestOf, idColumn } = maker;
  const rerunAttacher = dataset.lacksAttachmentRoot ? new Attacher(spec, refuseWithoutRoot) : attacher;
  const namedByFile = chooseFiles(dataset.files, dataset).format === 'documents';
  const carry = choice.columns?.carried ?? carriedColumns(spec);
  let hasIds = Boolean(spec.idColumn) || (!spec.properties && idColumn !== undefined);
  const noteIds = (rows: NumberedRow[]): void => {
    hasIds ||= idColumn !== undefined && rows.some(({ row }) => 'values' in row && Object.hasOwn(row.values, idColumn));
  };
  const ownIdOf = ({ row, id }: NumberedRow): string =>
    id ?? (idColumn !== undefined && 'values' in row ? asText(row.values[idColumn] ?? '') : '');
  // Among the user's own ids, a row's number could be taken for another row's id.
  const idByPlace = ({ row, number }: NumberedRow): string =>
    hasIds ? `${row.file}:${row.line}` : namedByFile ? row.file : String(number + 1);
  const idsOf = (rows: NumberedRow[]): string[] => {
    noteIds(rows);
    return rows.map((each) => ownIdOf(each) || idByPlace(each));
  };

  const prepare = (each: InputRow, requestOf: RequestMaker['requestOf']): PreparedRow => {
    const { row, members } = each;
    const ownId = ownIdOf(each);
    const id = ownId || idByPlace(each);
    if ('error' in row) return { facts: { id, error: withPlace(row, row.error) }, members };
    const { values } = row;
    const idPlace = ownId ? row : undefined;
    const carried = carry.length > 0 ? carriedOf(values, carry) : undefined;
    if (carried) choice.columns?.addValues(carried);
    try {
      return {
        values,
        rendered: requestOf(values),
        facts: { id, carried, expectations: maker.expectationsOf(values) },
        idPlace,
        hasOwnId: hasIds || namedByFile,
        members,
      };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { facts: { id, carried, error: withPlace(row, error.message) }, values, idPlace, members };
    }
  };
  const prepareAttaching = async (each: InputRow): Promise<PreparedRow> => {
    const own = each.isRerun ? rerunAttacher : attacher;
    const [made] = await Promise.allSettled(['values' in each.row && attachedRequestOf?.(each.row.values, own)]);
    return prepare(each, () => {
      if (made.status === 'rejected') throw made.reason;
      return made.value as RowRequest;
    });
  };

  const allColumns = spec.carry?.includes(ALL_COLUMNS);
  const needed = [...maker.inputs, ...(spec.carry ?? [])].filter((name) => name !== ALL_COLUMNS && name !== idColumn);
  const options = { ...dataset, ...maker.reads, allColumns, onColumn: choice.columns?.onColumn };
  const leftOut = choice.columns?.leftOut;
  for await (const chosen of chosenRows(spec, dataset.files, options, { ...choice, leftOut, idsOf })) {
    const rows = chosen.map((each) => restored(each, needed, allColumns ? choice.columns?.carried : undefined));
    noteIds(rows);
    if (!attachedRequestOf) yield rows.map((each) => prepare(each, maker.requestOf));
    for (let at = 0; attachedRequestOf && at < rows.length; at += ATTACHING_ROWS_PER_BATCH)
      yield pMap(rows.slice(at, at + ATTACHING_ROWS_PER_BATCH), prepareAttaching, { concurrency: FILES_AT_ONCE });
  }
}

/** A row of a file of failed rows gets back its id and values, and `*` the columns that it stood for. */
function restored(numbered: NumberedRow, needed: string[], allCarried: string[] | undefined): InputRow {
  const { row, number } = numbered;
  const rerun = 'values' in row && rerunOf(row.values);
  if (!rerun) return numbered;
  allCarried?.splice(0, allCarried.length, ...(rerun.carried ?? rerun.columns));
  // The file's other columns are results, which must not pass for inputs of the same name.
  const lacking = needed.filter((name) => namesFor(name, rerun.columns).length === 0);
  const error = !rerun.values ? NO_VALUES : lacking.length > 0 && `${listNames(lacking)}: ${NOT_AN_INPUT}`;
  const content = error ? { error } : { values: { ...row.values, ...rerun.values } };
  return { row: { file: row.file, line: row.line, ...content }, number, id: rerun.id, isRerun: true };
}

function withPlace({ file, line }: Row, error: string): string {
  return `${file}, line ${line}: ${error}`;
}

export function carriedOf(values: JsonObject, names: string[]): JsonObject {
  if (names.includes(ALL_COLUMNS)) return values;
  return Object.fromEntries(names.filter((name) => Object.hasOwn(values, name)).map((name) => [name, values[name]]));
}

export async function* rowRequests(spec: RunSpec, dataset: Dataset | undefined): ReturnType<RowRequests> {
  for await (const rows of preparedRows(spec, requestMaker(spec), dataset))
    yield rows.map(({ rendered }) => rendered?.request);
}

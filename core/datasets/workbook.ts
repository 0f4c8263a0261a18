import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf, UserError } from '../errors';
import { listNames } from '../json';
import { namesFor } from './columns';
import { LIMITS, ROW_TOO_LARGE, sizeInWords } from './limits';
import type { ReadContext, Row, RowContent, SourceFile } from './rows';
import { TableColumns } from './table-columns';
import { findHeader, HEAD_LINES } from './table-header';
import { SheetListener, type SheetRow, sharedStrings, UNCALCULATED } from './xlsx/cells';
import { numberReaders } from './xlsx/numbers';
import { type Attributes, elementsOf, parseXml } from './xlsx/xml';
import { OfficeZip } from './zip';

/** For the list of sheets, and the styles. */
const SMALL_PART_BYTES = 32 * 2 ** 20;

/** Streams the rows of one sheet. */
export async function* readWorkbook(file: SourceFile, context: ReadContext): AsyncGenerator<Row[]> {
  if (file.size === 0) return;
  if (file.size > LIMITS.workbookBytes) {
    throw new UserError(
      `${file.name} is larger than ${sizeInWords(LIMITS.workbookBytes)}, which is the limit for a workbook. Save its sheet as CSV.`,
    );
  }
  const bytes = await buffer(file.stream());
  try {
    const { batches, advice } = await openSheet(file.name, await OfficeZip.open(file.name, bytes), context);
    yield* rowsOf(file.name, batches, context, advice);
  } catch (cause) {
    if (cause instanceof UserError) throw cause;
    throw new UserError(`${file.name} cannot be read as a workbook (${messageOf(cause)}). Save it again as .xlsx.`, {
      cause,
    });
  }
}

async function openSheet(
  file: string,
  zip: OfficeZip,
  context: ReadContext,
): Promise<{ batches: AsyncIterable<SheetRow[]>; advice: string }> {
  const main = (await relationsOf(zip, '')).find(({ Type }) => Type?.endsWith('/officeDocument'))?.Target;
  if (!main) throw new Error('it has no list of sheets');
  const relations = await relationsOf(zip, main);
  const partOf = (type: string): string | undefined =>
    relations.find(({ Type, Target = '' }) => Type?.endsWith(`/${type}`) && zip.has(Target))?.Target;
  const elements = await elementsOf(zip.read(main, SMALL_PART_BYTES), ['sheet', 'workbookPr']);
  const sheets = elements.filter(({ tag }) => tag === 'sheet');
  const sheet = chooseSheet(file, sheets, context);

  const [stringsPart, stylesPart] = [partOf('sharedStrings'), partOf('styles')];
  const from1904 = elements.some(({ date1904 }) => date1904 === '1' || date1904 === 'true');
  const listener = new SheetListener(
    stringsPart ? await sharedStrings(zip.read(stringsPart, LIMITS.sharedStringBytes)) : [],
    stylesPart ? await numberReaders(zip.read(stylesPart, SMALL_PART_BYTES), from1904) : [],
  );
  const xml = zip.read(relations.find(({ Id }) => Id === sheet.id)?.Target ?? 'sheet', LIMITS.sheetBytes);
  async function* batches(): AsyncGenerator<SheetRow[]> {
    for await (const _ of parseXml(xml, listener)) yield listener.rows.splice(0);
  }
  const others = sheets.filter((other) => other !== sheet && isVisible(other)).map(({ name = '' }) => name);
  const advice = ` This is the sheet ${JSON.stringify(sheet.name)}; to read ${listNames(others)}, use ${context.spellOption('sheet', 'NAME')}.`;
  return { batches: batches(), advice: others.length > 0 ? advice : '' };
}

/** What a part refers to, with each target as a path from the root. */
async function relationsOf(zip: OfficeZip, part: string): Promise<Attributes[]> {
  const folder = posix.dirname(part);
  const xml = zip.read(posix.join(folder, '_rels', `${posix.basename(part)}.rels`), SMALL_PART_BYTES);
  return (await elementsOf(xml, ['Relationship'])).map((relation) => ({
    ...relation,
    Target: posix.resolve('/', folder, relation.Target ?? '').slice(1),
  }));
}

function chooseSheet(file: string, sheets: Attributes[], { sheet: wanted }: ReadContext): Attributes {
  if (sheets.length === 0) throw new Error('it has no sheets');
  const visible = sheets.filter(isVisible);
  const names = sheets.map(({ name = '' }) => name);
  const named = wanted === undefined ? undefined : sheets[names.indexOf(namesFor(wanted, names)[0] as string)];
  const sheet = named ?? visible[Number(wanted ?? 1) - 1];
  if (sheet) return sheet;
  throw new UserError(
    `${file} has no sheet ${JSON.stringify(wanted ?? '1')}. The sheets are: ${listNames(names)}. Name one of them.`,
  );
}

function isVisible({ state = 'visible' }: Attributes): boolean {
  return state === 'visible';
}

async function* rowsOf(
  file: string,
  batches: AsyncIterable<SheetRow[]>,
  context: ReadContext,
  advice: string,
): AsyncGenerator<Row[]> {
  const held: SheetRow[] = [];
  let columns: TableColumns | undefined;
  const release = (): Row[] => {
    columns ??= columnsOf(file, held.slice(0, HEAD_LINES), context, advice);
    const table = columns;
    return held
      .splice(0)
      .filter((row) => table?.isRow(row) && !context.cursor.skip())
      .map(({ line, cells }) => ({ file, line, ...contentOf(table?.valuesOf(cells) ?? {}, context) }));
  };
  for await (const batch of batches) {
    held.push(...batch);
    if (columns || held.length >= HEAD_LINES) yield release();
  }
  yield release();
  if (!columns && advice && context.sheet === undefined) throw new UserError(`${file}: There are no rows.${advice}`);
}

function columnsOf(file: string, head: SheetRow[], context: ReadContext, advice: string): TableColumns | undefined {
  // As in a sheet's CSV, every row is as wide as the widest.
  const length = Math.max(0, ...head.map(({ cells }) => cells.length));
  const records = head.map(({ line, cells }) => ({
    line,
    cells: Array.from({ length }, (_, index) => (cells[index] === UNCALCULATED ? '' : String(cells[index] ?? ''))),
  }));
  const header = findHeader(file, [records], context.columns ?? [], advice);
  return header && new TableColumns(file, header, context);
}

function contentOf(values: Record<string, unknown>, { columns, allColumns }: ReadContext): RowContent {
  let characters = 0;
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === 'string') characters += value.length;
    if (value !== UNCALCULATED) continue;
    if (allColumns || !columns || columns.includes(name)) {
      return {
        error: `The formula in the column ${JSON.stringify(name)} was saved without its value. Open the workbook in a spreadsheet program, and save it again.`,
      };
    }
    values[name] = null;
  }
  return characters > LIMITS.rowBytes ? { error: ROW_TOO_LARGE } : { values };
}

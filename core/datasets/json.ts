import { isObject, type JsonObject, parseJson } from '../json';
import { isTooDeep, MAX_JSON_DEPTH } from '../json-depth';
import { parseKeepingDigits } from '../json-digits';
import { columnError, matchColumns, namesFor } from './columns';
import { LIMITS } from './limits';
import type { Piece } from './pieces';
import type { ReadContext, RowContent } from './rows';

const ESCAPE_QUOTE_OR_NON_FINITE = /\\.|"|\bNaN\b|-?\bInfinity\b/g;

/** Makes a row of a line or an array's element. */
export function jsonRow(piece: Piece, context: ReadContext): RowContent {
  const { columns, nullableColumns = [], optionalColumns = [], spellOption, onColumn } = context;
  // Trimming also removes the byte-order marks that are left where files were joined.
  const text = piece.text.trim();
  if (piece.error) {
    const isTooLarge = piece.bytes > LIMITS.rowBytes;
    return { error: piece.error + (isTooLarge ? recordsAdvice(parseJson(text), context) : '') };
  }
  const values = parse(text, context) ?? parse(withNulls(text), context);
  if (!isObject(values)) {
    const reason =
      values === undefined
        ? 'is not valid JSON. Check its quotes, commas and brackets, and take out comments'
        : 'is not a JSON object. Write it as {"name": value}';
    const advice = ` For an array of rows, or objects that span or share lines, use ${spellOption('format', 'json')}.`;
    return { error: `The row ${reason}.${context.format === 'jsonl' ? advice : ''}` };
  }
  if (text.length > 2 * MAX_JSON_DEPTH && isTooDeep(values))
    return { error: `The row is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.` };
  if (onColumn) for (const name of Object.keys(values)) onColumn({ name });
  const has = (column: string): boolean => Object.hasOwn(values, column);
  if (!columns) return { values };
  const fields = Object.keys(values);
  if (columns.every(has) && optionalColumns.every((column) => has(column) || namesFor(column, fields).length === 0))
    return { values };

  const nulls = nullableColumns.filter((column) => namesFor(column, fields).length === 0);
  const error = columnError(
    columns.filter((column) => !nulls.includes(column)),
    fields,
    'field',
  );
  const advice = error || nulls.length === columns.length ? recordsAdvice(values, context) : '';
  if (error || advice) return { error: (error ?? 'The row has none of the needed fields.') + advice };
  for (const [column, field] of matchColumns(context, fields)) values[column] = values[field];
  for (const column of nulls) values[column] = null;
  return { values };
}

function parse(text: string, { columns }: ReadContext): unknown {
  try {
    return columns ? parseKeepingDigits(text) : JSON.parse(text);
  } catch {
    // The parser's own message would quote the row.
    return undefined;
  }
}

/** Python writes NaN and Infinity, which JSON lacks. */
function withNulls(json: string): string {
  let inString = false;
  return json.replace(ESCAPE_QUOTE_OR_NON_FINITE, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' ? token : 'null';
  });
}

function recordsAdvice(value: unknown, { columns = [], records, spellOption }: ReadContext): string {
  const field = records === undefined && isObject(value) && fieldWithRows(value, columns);
  return field ? ` To read the list inside it as the rows, use ${spellOption('records', field)}.` : '';
}

/** The path to a list whose first object has one of the columns. */
function fieldWithRows(object: JsonObject, columns: string[], levelsLeft = 3): string | undefined {
  for (const [key, value] of Object.entries(object)) {
    const fields = Array.isArray(value) && isObject(value[0]) ? Object.keys(value[0]) : [];
    if (columns.some((column) => namesFor(column, fields).length > 0)) return key;
    const inner = levelsLeft > 1 && isObject(value) && fieldWithRows(value, columns, levelsLeft - 1);
    if (inner) return `${key}.${inner}`;
  }
  return undefined;
}

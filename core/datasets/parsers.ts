import { UserError } from '../errors';
import { columnError, matchColumns } from './columns';
import { CsvRowParser } from './csv';
import { jsonRow } from './json';
import { JsonElementSplitter } from './json-elements';
import { LineSplitter, withoutLineEnd } from './lines';
import type { DatasetFormat } from './options';
import type { Piece, Splitter } from './pieces';
import type { ReadContext, Row, RowContent, RowParser } from './rows';

const TEXT_FORMATS = ['csv', 'tsv', 'jsonl', 'json', 'lines'] as const;
export type TextFormat = (typeof TEXT_FORMATS)[number];

export function isTextFormat(format: DatasetFormat): format is TextFormat {
  return TEXT_FORMATS.includes(format as TextFormat);
}

export function rowParser(format: TextFormat, file: string, context: ReadContext): RowParser {
  if (format === 'csv' || format === 'tsv') return new CsvRowParser(file, context, format === 'csv' ? ',' : '\t');
  const isLineByLine = format !== 'json' && context.records === undefined;
  const splitter = isLineByLine ? new LineSplitter(file, context.spellOption) : new JsonElementSplitter(file, context);
  if (format === 'lines') return pieceParser(file, context, splitter, lineRow(file, context));
  const jsonContext = { ...context, format };
  return pieceParser(file, context, splitter, (piece) => jsonRow(piece, jsonContext));
}

/** Makes a row of each piece that is not blank. */
function pieceParser(
  file: string,
  { cursor }: ReadContext,
  splitter: Splitter,
  contentOf: (piece: Piece) => RowContent,
): RowParser {
  const rowsOf = (pieces: Piece[]): Row[] =>
    pieces
      .filter(({ text }) => /\S/.test(text) && !cursor.skip())
      .map((piece) => ({ file, line: piece.line, ...contentOf(piece) }));
  return { push: (bytes) => rowsOf(splitter.push(bytes)), end: () => rowsOf(splitter.end()) };
}

function lineRow(file: string, context: ReadContext): (line: Piece) => RowContent {
  const error = columnError(context.columns ?? [], ['text'], 'column');
  if (error) throw new UserError(`${file} is read as lines. ${error}`);
  context.onColumn?.({ name: 'text', type: 'string' });
  const names = ['text', ...matchColumns(context, ['text']).keys()];
  return ({ text, error }) =>
    error ? { error } : { values: Object.fromEntries(names.map((name) => [name, withoutLineEnd(text)])) };
}

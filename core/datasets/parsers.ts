import { CsvRowParser } from './csv';
import { JsonRowParser } from './json';
import { JsonElementSplitter } from './json-elements';
import { LineSplitter } from './lines';
import type { ReadCursor, RowParser } from './rows';

export type TextFormat = 'csv' | 'tsv' | 'jsonl' | 'json';

export function rowParser(format: TextFormat, file: string, cursor: ReadCursor): RowParser {
  switch (format) {
    case 'csv':
      return new CsvRowParser(file, cursor, ',');
    case 'tsv':
      return new CsvRowParser(file, cursor, '\t');
    case 'jsonl':
      return new JsonRowParser(file, cursor, new LineSplitter(file));
    case 'json':
      return new JsonRowParser(file, cursor, new JsonElementSplitter(file));
  }
}

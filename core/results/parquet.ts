import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import type { ColumnType } from '../storage/records/prepared';
import { DECIMAL_DIGITS, itemTypeOf, scaleOf, storedValue } from './column-types';
import type { ResultTable } from './columns';
import type { ResultWriter } from './formats';

/** A row group is held in memory until it is written. */
const ROW_GROUP = { rows: 20_000, bytes: 8 * 2 ** 20 };
const BYTES_PER_CELL = 16;

const timestamp = (isAdjustedToUTC: boolean): Omit<SchemaElement, 'name'> => ({
  type: 'INT64',
  logical_type: { type: 'TIMESTAMP', isAdjustedToUTC, unit: 'MICROS' },
});

const ELEMENTS: Partial<Record<ColumnType, Omit<SchemaElement, 'name'>>> = {
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  json: { type: 'BYTE_ARRAY', converted_type: 'JSON' },
  integer: { type: 'INT64' },
  number: { type: 'DOUBLE' },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: timestamp(true),
  local_timestamp: timestamp(false),
};

export function parquetWriter({ names, types, cells }: ResultTable): ResultWriter {
  const output = new ByteWriter();
  const elements = names.flatMap((name, index) => elementsOf(name, types[index] as ColumnType));
  const file = new ParquetWriter({
    writer: output,
    schema: [{ name: 'root', num_children: names.length }, ...elements],
  });
  let rows: unknown[][] = [];
  let bytes = 0;

  const writeRowGroup = (): void => {
    const columnData = types.map((type, index) => ({
      name: names[index] as string,
      data: rows.map((row) => storedValue(type, row[index]) ?? null),
      offsetIndex: false,
    }));
    file.write({ columnData, rowGroupSize: ROW_GROUP.rows });
    rows = [];
    bytes = 0;
  };
  const takeOutput = (): Buffer => {
    const written = Buffer.from(output.getBuffer());
    output.index = 0;
    return written;
  };
  return {
    header: '',
    write(results) {
      for (const result of results) {
        const row = cells(result);
        for (const cell of row) bytes += BYTES_PER_CELL + sizeOf(cell);
        if (rows.push(row) === ROW_GROUP.rows || bytes > ROW_GROUP.bytes) writeRowGroup();
      }
      return takeOutput();
    },
    end() {
      writeRowGroup();
      file.finish();
      return takeOutput();
    },
  };
}

function elementsOf(name: string, type: ColumnType): SchemaElement[] {
  const column = { name, repetition_type: 'OPTIONAL' } as const;
  const item = itemTypeOf(type);
  if (item) {
    return [
      { ...column, converted_type: 'LIST', num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      ...elementsOf('element', item),
    ];
  }
  if (ELEMENTS[type]) return [{ ...column, ...ELEMENTS[type] }];
  const decimal = { converted_type: 'DECIMAL', precision: DECIMAL_DIGITS, scale: scaleOf(type) } as const;
  return [{ ...column, type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, ...decimal }];
}

function sizeOf(cell: unknown): number {
  if (typeof cell === 'string') return cell.length;
  return typeof cell === 'object' && cell !== null ? JSON.stringify(cell).length : 0;
}

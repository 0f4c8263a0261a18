import {
  type AsyncBuffer,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type RowGroup,
  type SchemaTree,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { messageOf, UserError } from '../errors';
import { columnError, matchColumns } from './columns';
import { checkCount, LIMITS, ROW_TOO_LARGE, sizeInWords } from './limits';
import { type Converter, columnInfoOf, converterFor, EXACT_PARSERS, withRawDecimals } from './parquet-values';
import type { ReadContext, Row, RowContent, SourceFile } from './rows';

const ROWS_PER_BATCH = 1_000;

interface Column {
  name: string;
  nameInFile: string;
  convert: Converter;
}

/** Reads one row group at a time, and of it only the needed columns. */
export async function* readParquet(file: SourceFile, context: ReadContext): AsyncGenerator<Row[]> {
  if (file.size === 0) return;
  const source = new RangeSource(file);
  try {
    yield* readRowGroups(file.name, source, context);
  } catch (cause) {
    // A failed download says nothing about the file, and may be worth a retry.
    if (cause instanceof UserError || source.failed) throw cause;
    throw new UserError(`${file.name} cannot be read as Parquet (${messageOf(cause)}). Export it again.`, { cause });
  }
}

async function* readRowGroups(file: string, source: AsyncBuffer, context: ReadContext): AsyncGenerator<Row[]> {
  const metadata = await parquetMetadataAsync(source);
  checkCount('rows', Number(metadata.num_rows));
  metadata.schema = metadata.schema.map(withRawDecimals);
  const columns = chooseColumns(file, parquetSchema(metadata).children, context);
  for (const group of metadata.row_groups) checkRowGroup(file, group, columns);

  const scan = await parquetScan({ file: source, metadata, compressors, parsers: EXACT_PARSERS, utf8: false });
  for (const range of scan.ranges) {
    const { rowEnd } = range;
    const rowStart = range.rowStart + context.cursor.skip(rowEnd - range.rowStart);
    if (rowStart === rowEnd) continue;
    const data = await Promise.all(
      columns.map((column) => scan.readColumn({ column: column.nameInFile, rowStart, rowEnd })),
    );
    let rows: Row[] = [];
    for (let record = rowStart; record < rowEnd; record++) {
      rows.push({ file, line: record + 1, ...contentOf(columns, data, record - rowStart) });
      if (rows.length === ROWS_PER_BATCH) {
        yield rows;
        rows = [];
      }
    }
    yield rows;
  }
}

function chooseColumns(file: string, nodes: SchemaTree[], context: ReadContext): Column[] {
  const names = nodes.map((node) => node.element.name);
  const error = columnError(context.columns ?? [], names, 'column');
  if (error) throw new UserError(`${file}: ${error}`);
  for (const node of nodes) context.onColumn?.(columnInfoOf(node));
  const all = context.allColumns || !context.columns ? names.map((name) => [name, name] as const) : [];
  return Array.from(new Map([...all, ...matchColumns(context, names)]), ([name, nameInFile]) => ({
    name,
    nameInFile,
    convert: converterFor(nodes[names.indexOf(nameInFile)] as SchemaTree),
  }));
}

function checkRowGroup(file: string, group: RowGroup, columns: Column[]): void {
  const bytes = group.columns
    .filter((chunk) => columns.some((column) => column.nameInFile === chunk.meta_data?.path_in_schema[0]))
    .reduce((sum, chunk) => sum + Number(chunk.meta_data?.total_uncompressed_size), 0);
  if (bytes <= LIMITS.rowGroupBytes) return;
  throw new UserError(
    `${file}: A row group holds more than ${sizeInWords(LIMITS.rowGroupBytes)} in the needed columns, ` +
      'which is the limit. Export the file with smaller row groups.',
  );
}

function contentOf(columns: Column[], data: ArrayLike<unknown>[], index: number): RowContent {
  const values: Record<string, unknown> = {};
  let bytes = 0;
  for (const [position, { name, convert }] of columns.entries()) {
    try {
      values[name] = convert(data[position]?.[index]);
    } catch (error) {
      if (error instanceof UserError) return { error: `The column ${JSON.stringify(name)} ${error.message}` };
      throw error;
    }
    bytes += bytesOf(values[name]);
  }
  return bytes > LIMITS.rowBytes ? { error: ROW_TOO_LARGE } : { values };
}

/** Binary values are left out: they go to attachments, which have a limit of their own. */
function bytesOf(value: unknown): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  if (typeof value !== 'object' || value === null) return String(value).length;
  return value instanceof Uint8Array ? 0 : Object.values(value).reduce((sum: number, each) => sum + bytesOf(each), 0);
}

export class RangeSource implements AsyncBuffer {
  public readonly byteLength: number;
  public failed = false;

  public constructor(private readonly file: SourceFile) {
    this.byteLength = file.size;
  }

  public readonly slice = async (start: number, end = this.byteLength): Promise<ArrayBuffer> => {
    // Collecting the chunks and joining them would hold a column of images three times over.
    const bytes = new Uint8Array(Math.min(end, this.byteLength) - start);
    try {
      let filled = 0;
      for await (const chunk of this.file.stream({ start, end: start + bytes.length })) {
        bytes.set(chunk, filled);
        filled += chunk.length;
      }
      return filled < bytes.length ? bytes.buffer.slice(0, filled) : bytes.buffer;
    } catch (error) {
      this.failed = true;
      throw error;
    }
  };
}

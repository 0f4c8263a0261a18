import { Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import Papa from 'papaparse';
import { extensionOf, isGzipped } from '../datasets/formats';
import type { SourceFile } from '../datasets/rows';
import { parseJson } from '../json';
import { isOpenAiLine, unguarded } from './read-back';

const QUOTE = 34;
const LINE_END = 10;

/** One row of a text file as it is stored. A header has no id. */
interface TextRecord {
  readonly id?: string;
  readonly bytes: Buffer;
}

/** The ids in a file of results or of failed rows, in order. */
export async function* idsIn(file: SourceFile): AsyncIterable<string> {
  if (isParquet(file)) return yield* (await import('./remove-parquet-rows')).idsIn(file);
  for await (const records of textRecords(file)) for (const { id } of records) if (id !== undefined) yield id;
}

/** The file without the rows of these ids. The other rows of a text file keep every byte. */
export async function* withoutRows(file: SourceFile, ids: ReadonlySet<string>): AsyncIterable<Buffer> {
  if (isParquet(file)) return yield* (await import('./remove-parquet-rows')).withoutRows(file, ids);
  async function* text(): AsyncIterable<Buffer> {
    for await (const records of textRecords(file))
      yield Buffer.concat(records.flatMap(({ id, bytes }) => (id !== undefined && ids.has(id) ? [] : bytes)));
  }
  yield* isGzipped(file.name) ? Readable.from(text()).compose(createGzip()) : text();
}

function isParquet({ name }: SourceFile): boolean {
  return extensionOf(name) === '.parquet';
}

async function* textRecords(file: SourceFile): AsyncIterable<TextRecord[]> {
  if (file.size === 0) return;
  const isCsv = extensionOf(file.name) === '.csv';
  let isHeader = isCsv;
  let isQuoted = false;
  let pieces: Uint8Array[] = [];
  const take = (): TextRecord => {
    const bytes = Buffer.concat(pieces);
    const id = isHeader ? undefined : (isCsv ? idInCsv : idInJson)(bytes.toString());
    [pieces, isHeader] = [[], false];
    return { id, bytes };
  };
  const chunks = isGzipped(file.name) ? Readable.from(file.stream()).compose(createGunzip()) : file.stream();
  for await (const chunk of chunks as AsyncIterable<Uint8Array>) {
    const records: TextRecord[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      if (isCsv && chunk[at] === QUOTE) isQuoted = !isQuoted;
      if (isQuoted || chunk[at] !== LINE_END) continue;
      pieces.push(chunk.subarray(start, at + 1));
      records.push(take());
      start = at + 1;
    }
    pieces.push(chunk.subarray(start));
    yield records;
  }
  if (pieces.some(({ length }) => length > 0)) yield [take()];
}

function idInCsv(record: string): string {
  return unguarded(Papa.parse<string[]>(record, { delimiter: ',', newline: '\r\n' }).data[0]?.[0] ?? '');
}

function idInJson(record: string): string | undefined {
  const line = Object(parseJson(record));
  return isOpenAiLine(line) ? line.custom_id : line.id;
}

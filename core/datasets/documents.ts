import { posix } from 'node:path';
import { messageOf, UserError } from '../errors';
import { columnError, matchColumns } from './columns';
import { extensionOf } from './formats';
import { checkCount, LIMITS, ROW_TOO_LARGE, sizeInWords } from './limits';
import { decodePiece } from './pieces';
import type { ReadContext, Row, RowContent, SourceFile } from './rows';
import { utf8Chunks } from './text';

const COLUMNS = ['name', 'path', 'text'];

/** Fetching several files at once hides S3's latency. */
const AT_ONCE = { files: 16, bytes: 64 * 2 ** 20 };

const EXTRACTORS: Record<string, () => Promise<{ extractText(file: string, bytes: Buffer): Promise<string> }>> = {
  '.pdf': () => import('./pdf'),
  '.docx': () => import('./word'),
};
const IMAGE_OR_AUDIO = /^\.(png|jpe?g|gif|webp|bmp|tiff?|heic|avif|wav|mp3|m4a|flac|ogg)$/;
const NO_TEXT =
  'The file has no text: it may be a scan, an image or audio. To send the file itself, write {{ path | attach }} ' +
  'in place of {{ text }}.';
const NO_TEXT_IN_WORD =
  'The document has no text. To send its pictures, save it as a PDF and write {{ path | attach }}.';

/** Null where the file is of a kind that has none. */
type Text = { text: string | null } | { error: string };

/** Makes one row of each file. Files are opened only if their text is needed. */
export async function* readDocuments(files: SourceFile[], context: ReadContext): AsyncGenerator<Row[]> {
  checkCount('documents', files.length);
  const error = columnError(context.columns ?? [], COLUMNS, 'column');
  if (error) {
    throw new UserError(`The dataset is read as documents. ${error} If its files hold rows, set its format.`);
  }
  const matches = [...matchColumns(context, COLUMNS)];
  const textColumns = matches.filter(([, name]) => name === 'text').map(([column]) => column);
  const needsText = !context.columns || textColumns.length > 0;
  const mayLackText = textColumns.length > 0 && textColumns.every((name) => context.nullableColumns?.includes(name));
  for (const name of COLUMNS) if (needsText || name !== 'text') context.onColumn?.({ name, type: 'string' });

  const contentOf = ({ name: path }: SourceFile, found: Text | undefined): RowContent => {
    if (found && 'error' in found) return found;
    if (found?.text === null && !mayLackText)
      return { error: extensionOf(path) === '.docx' ? NO_TEXT_IN_WORD : NO_TEXT };
    if (!context.format) refuseJsonRows(path, found?.text ?? '', context);
    const values: Record<string, unknown> = { name: posix.basename(path), path, ...found };
    for (const [column, name] of matches) values[column] = values[name];
    return { values };
  };
  for (const batch of batchesOf(files.slice(context.cursor.skip(files.length)))) {
    const fetched = needsText ? await Promise.all(batch.map((file) => fetchFile(file, context))) : [];
    const rows: Row[] = [];
    // Parsing takes many times a file's size in memory, so it is done one file at a time.
    for (const [index, file] of batch.entries()) {
      const content = fetched[index];
      const found = Buffer.isBuffer(content) ? await textOf(file.name, content, context) : content;
      rows.push({ file: file.name, line: 1, ...contentOf(file, found) });
    }
    yield rows;
  }
}

function batchesOf(files: SourceFile[]): SourceFile[][] {
  const batches: SourceFile[][] = [];
  for (const file of files) {
    const last = batches.at(-1);
    const fits = last && last.reduce((sum, { size }) => sum + size, file.size) <= AT_ONCE.bytes;
    if (fits && last.length < AT_ONCE.files) last.push(file);
    else batches.push([file]);
  }
  return batches;
}

async function fetchFile(file: SourceFile, context: ReadContext): Promise<Buffer | Text> {
  const extension = extensionOf(file.name);
  if (IMAGE_OR_AUDIO.test(extension)) return { text: null };
  const isText = !EXTRACTORS[extension];
  if (!isText && file.size > LIMITS.documentBytes)
    return { error: `The file is larger than ${sizeInWords(LIMITS.documentBytes)}, which is the limit. Split it.` };
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    for await (const chunk of isText ? utf8Chunks(file, context) : file.stream()) {
      bytes += chunk.length;
      if (isText && bytes > LIMITS.rowBytes) return { error: ROW_TOO_LARGE };
      chunks.push(chunk);
    }
  } catch (error) {
    // A bad file costs only its own row.
    if (error instanceof UserError) return { error: error.message };
    throw error;
  }
  return Buffer.concat(chunks);
}

async function textOf(file: string, bytes: Buffer, { spellOption }: ReadContext): Promise<Text> {
  const extension = extensionOf(file);
  const extractor = await EXTRACTORS[extension]?.();
  if (!extractor) {
    const { text, error } = decodePiece(1, bytes, 0, bytes.length, spellOption);
    if (!error) return { text };
    return bytes.includes(0) ? { text: null } : { error };
  }
  try {
    const text = await extractor.extractText(file, bytes);
    return Buffer.byteLength(text) > LIMITS.rowBytes ? { error: ROW_TOO_LARGE } : { text: text || null };
  } catch (error) {
    if (error instanceof UserError) return { error: error.message };
    return { error: `The file cannot be read as ${extension} (${messageOf(error)}). Save it again, with no password.` };
  }
}

/** Firehose and Athena write rows to files with no extension. */
function refuseJsonRows(file: string, text: string, { spellOption }: ReadContext): void {
  if (/^\.[a-z][a-z\d]{0,7}$/.test(extensionOf(file)) || !/^\s*(\[\s*)?\{\s*"/.test(text)) return;
  throw new UserError(
    `${file} has no extension and holds JSON. Set the dataset's format: ${spellOption('format', 'json')} makes a row ` +
      `of each object, and ${spellOption('format', 'documents')} makes a row of each file.`,
  );
}

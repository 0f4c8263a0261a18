import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UserError } from '../errors';
import { type EncodingOptions, SIGNATURE_BYTES, utf8Converter } from './encoding';
import { isGzipped } from './formats';
import type { SourceFile } from './rows';

const GUNZIP_CHUNK_BYTES = 64 * 1024;

/** A text file's content as UTF-8 with no byte-order mark, however it is stored. */
export async function* utf8Chunks(file: SourceFile, options: EncodingOptions = {}): AsyncGenerator<Buffer> {
  if (file.size === 0) return;
  let convert: ReturnType<typeof utf8Converter> | undefined;
  let head = Buffer.alloc(0);
  for await (const chunk of isGzipped(file.name) ? gunzipped(file) : file.stream()) {
    if (convert) {
      yield convert(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength));
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length >= SIGNATURE_BYTES) {
      convert = utf8Converter(file.name, head, options);
      yield convert(head);
    }
  }
  if (!convert) {
    convert = utf8Converter(file.name, head, options);
    yield convert(head);
  }
  yield convert();
}

async function* gunzipped(file: SourceFile): AsyncGenerator<Uint8Array> {
  try {
    // An error in either stream reaches us through the iteration, so the callback has nothing to do.
    yield* pipeline(Readable.from(file.stream()), createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => {});
  } catch (error) {
    const fromZlib = (error as NodeJS.ErrnoException).code?.startsWith('Z_');
    throw fromZlib ? damagedGzip(file.name, error) : error;
  }
}

function damagedGzip(file: string, cause: unknown): UserError {
  return new UserError(`${file} is cut short or is not gzip. Export it again, or take .gz off its name.`, { cause });
}

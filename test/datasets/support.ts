import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ZipFile } from 'yazl';
import { readDataset } from '../../core/datasets/read';

/** A file in memory that arrives `chunkSize` bytes at a time. */
export function fileOf(name, content, chunkSize = 65_536) {
  const bytes = Buffer.from(content);
  return {
    name,
    size: bytes.length,
    async *stream({ start, end } = { start: 0, end: bytes.length }) {
      for (let at = start; at < end; at += chunkSize) yield bytes.subarray(at, Math.min(at + chunkSize, end));
    },
  };
}

export async function rowsOf(files, options = {}) {
  const batches = [];
  for await (const batch of readDataset(files, { folder: false, ...options })) batches.push(batch);
  return batches.flat();
}

export function read(name, content, columns?) {
  return rowsOf([fileOf(name, content)], { columns });
}

export async function valuesOf(name, content, columns?) {
  return (await read(name, content, columns)).map((row) => row.values ?? row);
}

export function userError(pattern) {
  return expect.objectContaining({ name: 'UserError', message: expect.stringMatching(pattern) });
}

export function fixture(name) {
  return readFileSync(join(__dirname, 'fixtures', name));
}

export function zipOf(parts) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries<string>(parts)) zip.addBuffer(Buffer.from(content), name);
  zip.end();
  return buffer(zip.outputStream);
}

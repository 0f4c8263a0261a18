import { createGzip } from 'node:zlib';
import type { ResultFormat } from '../contracts/run';
import type { ResultShape } from '../storage/records/prepared';
import type { Store } from '../storage/store';
import { StreamedObject } from '../storage/streamed-object';
import type { RowResult } from './columns';
import { resultWriter } from './writers';

/** A forgotten row keeps its place in its run under this id, which no other row has, and is in no result. */
export const FORGOTTEN_ID = '';

export interface Place {
  readonly store: Store;
  readonly key: string;
}

/** It appears when it is closed, and only if it was opened or given a row. */
export interface ResultFile {
  open(): void;
  write(rows: RowResult[]): Promise<void>;
  close(): Promise<void>;
  discard(): Promise<void>;
}

export async function resultFile(
  { store, key }: Place,
  format: ResultFormat,
  shape: ResultShape,
  forRerun = false,
): Promise<ResultFile> {
  const { header, write, end } = await resultWriter(format, shape, forRerun);
  const object = new StreamedObject(store, key, header, format.endsWith('.gz') ? createGzip() : undefined);
  let isOpen = false;
  const open = (): void => {
    isOpen = true;
    object.open();
  };
  return {
    open,
    async write(all) {
      const rows = all.filter(({ id }) => id !== FORGOTTEN_ID);
      if (rows.length === 0) return;
      open();
      await object.write(write(rows));
    },
    async close() {
      if (isOpen && end) await object.write(end());
      await object.close();
    },
    discard: () => object.discard(),
  };
}

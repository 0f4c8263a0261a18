import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { baseUrlOf } from '../core/providers/endpoints/endpoint';
import type { EndpointSpec } from '../core/providers/endpoints/spec';
import { FolderStore } from '../core/storage/folder-store';
import { ledgerFolder } from '../core/storage/ledger-key';
import type { Store } from '../core/storage/store';

/** A part of the local state. That holds prompts and answers, so a new one is private and keeps itself out of git. */
export function openState(folder: string, part = ''): Store {
  const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  if (isNew) writeFileSync(join(folder, '.gitignore'), '*\n');
  return new FolderStore(join(folder, part));
}

/** The part that `batch` uses. Endpoints share no answers, so runs on different ones need not wait for each other. */
export function batchPart(endpoint: EndpointSpec): string {
  const { host, pathname } = baseUrlOf(endpoint);
  return join('batch', ledgerFolder(host + pathname));
}

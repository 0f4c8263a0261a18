import { accessSync, chmodSync, constants, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { Dataset } from '../../core/datasets/dataset';
import { runLocally } from '../../core/engine/local/run-locally';
import type { RunSettings } from '../../core/engine/run/run';
import { messageOf, UserError } from '../../core/errors';
import { formatOfPath } from '../../core/results/formats';
import { reportPage } from '../../core/results/report/page';
import type { Place } from '../../core/results/result-file';
import type { CollectedRow } from '../../core/results/row-results';
import { FolderStore } from '../../core/storage/folder-store';
import type { Summary } from '../../core/storage/records/summary';
import type { Store } from '../../core/storage/store';
import { readSecretHere } from '../secrets';
import { warn } from '../terminal';
import { withInterrupts } from './interrupts';
import type { NamedPaths } from './overwrites';
import { Progress } from './progress';
import { resumeCommand } from './resume-command';

const EXTENSION = /(\.flat)?\.\w+(\.gz)?$/i;

export interface RunHere {
  readonly settings: RunSettings;
  readonly dataset: Dataset | undefined;
  readonly store: Store;
  /** The path of the results. */
  readonly out: string;
  /** Heads the report. */
  readonly title: string;
  onRows?(rows: CollectedRow[]): Promise<void> | void;
}

export interface RunOutput {
  readonly summary: Summary;
  /** The paths of what was written. */
  readonly files: { readonly results: string; readonly failed?: string; readonly report?: string };
}

const failedRowsPath = (out: string): string => out.replace(EXTENSION, '.failed$&');
const reportPath = (out: string): string => out.replace(EXTENSION, '.report.html');

/** Every file that a run with these results writes or removes. */
export function resultPaths(name: string, out: string): NamedPaths {
  formatOfPath(out);
  return [
    [name, out],
    [`the failed rows' file ${failedRowsPath(out)}`, failedRowsPath(out)],
    [`the report ${reportPath(out)}`, reportPath(out)],
  ];
}

/** Runs a dataset in this process, with progress on stderr. */
export async function runHere({ store, out, title, onRows, settings, dataset }: RunHere): Promise<RunOutput> {
  const format = formatOfPath(out);
  const failed = failedRowsPath(out);
  checkWritable(out);
  const progress = new Progress();
  let report: string | undefined;
  try {
    const summary = await withInterrupts(
      (message) => progress.say(message),
      (interrupts) =>
        runLocally(settings, {
          ...interrupts,
          store,
          readSecret: readSecretHere,
          resumeCommand,
          openDataset: async () => dataset,
          output: { format, onRows, part: async () => ({ results: placeOf(out), failed: placeOf(failed) }) },
          onWait: () => progress.say(`Waiting for another run that is using ${store.address('')}`),
          onEvent: (event) => progress.showEvent(event, interrupts.stop.aborted),
          async onFinished(files, prepared, summary) {
            progress.clear();
            const options = { title, attempt: 1, results: basename(out), showText: true };
            report = await writeReport(reportPath(out), () => reportPage(files, prepared, summary, options));
          },
        }),
    );
    const hasFailures = summary.failed + summary.rejected > 0;
    if (!hasFailures) rmSync(failed, { force: true });
    // These quote the same rows, so they are as private as the results.
    for (const path of [failed, report])
      if (path && existsSync(path) && existsSync(out)) chmodSync(path, statSync(out).mode);
    return { summary, files: { results: out, failed: hasFailures ? failed : undefined, report } };
  } finally {
    progress.clear();
  }
}

/** Returns the path if it wrote the page. The results are paid for, so a failure here only warns. */
async function writeReport(path: string, makePage: () => Promise<string>): Promise<string | undefined> {
  try {
    const { store, key } = placeOf(path);
    await store.write(key, await makePage());
    return path;
  } catch (error) {
    // An earlier run's page must not pass for this one's.
    await rm(path, { force: true }).catch(() => {});
    warn(`The results are written, but the report ${path} is not: ${messageOf(error)}`);
    return undefined;
  }
}

export function placeOf(path: string): Place {
  return { store: new FolderStore(dirname(path)), key: basename(path) };
}

/** Finds out now, rather than after the run. */
export function checkWritable(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  accessSync(dirname(path), constants.W_OK);
  if (existsSync(path) && !statSync(path).isFile())
    throw new UserError(`${path} is not a file; name another for the results`);
}

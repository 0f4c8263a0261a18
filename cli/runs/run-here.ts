import { accessSync, constants, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { timeOfRun } from '../../core/contracts/run-id';
import { type LocalRun, runLocally } from '../../core/engine/run/run-locally';
import { messageOf, UserError } from '../../core/errors';
import type { Place } from '../../core/results/collect';
import { reportPage } from '../../core/results/report/page';
import type { CollectedRow } from '../../core/results/row-results';
import type { Summary } from '../../core/results/summary';
import { formatOfPath } from '../../core/results/writers';
import { FolderStore } from '../../core/storage/folder-store';
import { isPriced, type Plan, settledAhead } from '../../core/storage/records/prepared';
import type { Store } from '../../core/storage/store';
import { readSecretHere } from '../secrets';
import { number, warn } from '../terminal';
import { withInterrupts } from './interrupts';
import { Progress } from './progress';

const MAX_IN_FLIGHT = 4000;
const EXTENSION = /(\.flat)?\.\w+$/i;

export interface RunHere extends Pick<LocalRun, 'spec' | 'dataset' | 'source' | 'fresh'> {
  readonly store: Store;
  /** The path of the results. */
  readonly out: string;
  /** Heads the report, in place of the dataset's name. */
  readonly title?: string;
  onRows?(rows: CollectedRow[]): Promise<void> | void;
}

export interface RunOutput {
  readonly summary: Summary;
  /** The paths of what was written. */
  readonly files: { readonly results: string; readonly failed?: string; readonly report?: string };
}

/** Runs a dataset in this process, with progress on stderr. */
export async function runHere({ store, out, title, onRows, ...run }: RunHere): Promise<RunOutput> {
  const format = formatOfPath(out);
  const failed = out.replace(EXTENSION, '.failed$&');
  checkWritable(out);
  const progress = new Progress();
  let plan: Plan;
  let report: string | undefined;
  try {
    const summary = await withInterrupts(
      (message) => progress.say(message),
      (interrupts) =>
        runLocally(store, {
          ...run,
          ...interrupts,
          readSecret: readSecretHere,
          maxInFlight: MAX_IN_FLIGHT,
          output: { format, results: placeOf(out), failed: placeOf(failed), onRows },
          onWait: () => progress.say(`Waiting for another run that is using ${store.address('')}`),
          onPlanning: ({ stage, rows }) =>
            progress.draw(
              stage === 'cutting' ? `Checking the dataset: ${number(rows)} rows` : 'Looking for answers to reuse',
            ),
          onPlanned(planned, resumes) {
            plan = planned;
            progress.clear();
            if (resumes)
              progress.say(`Going on with the unfinished run of ${new Date(timeOfRun(resumes)).toLocaleString()}`);
            for (const warning of plan.warnings) warn(warning);
          },
          onBatchesOpen: (record) => progress.showBatches(record, interrupts.stop.aborted),
          onCheckpoint: (counts) =>
            progress.show({ rows: plan.rows, settledAhead: settledAhead(plan), isPriced: isPriced(plan), counts }),
          async onFinished(files, _, summary) {
            progress.clear();
            const options = { title: title ?? basename(run.source), attempt: 1, showText: true };
            report = await writeReport(out.replace(EXTENSION, '.report.html'), () =>
              reportPage(files, plan, summary, options),
            );
          },
        }),
    );
    const hasFailures = summary.failed + summary.rejected > 0;
    if (!hasFailures) rmSync(failed, { force: true });
    return { summary, files: { results: out, failed: hasFailures ? failed : undefined, report } };
  } finally {
    progress.clear();
  }
}

/** Returns the path if it wrote the page. The results are paid for, so a failure here only warns. */
async function writeReport(path: string, makePage: () => Promise<string>): Promise<string | undefined> {
  try {
    // An earlier run's page must not pass for this one's.
    rmSync(path, { force: true });
    writeFileSync(path, await makePage());
    return path;
  } catch (error) {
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

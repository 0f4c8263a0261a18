import type { Entry, JobEntry } from '../../core/contracts/assembly';
import { UserError } from '../../core/errors';
import { earlierJobs } from '../app/chain';
import { forThisMachine, needsAws, refuseStrayJobFlags } from '../app/jobs';
import { loadApp } from '../app/load';
import { withOverrides } from '../app/overrides';
import { alongChain, select } from '../app/select';
import { SlotValues } from '../app/values';
import { JUnitFile } from '../runs/junit';
import { inputsOf, type NamedPaths, outputsOf, refuseOverwrites } from '../runs/overwrites';
import { resultPaths } from '../runs/run-here';
import { complain, indent, inert, paint, printJson, warn } from '../terminal';
import { withVariableFiles } from '../variables';
import { runCompletionEntry } from './run-completion';
import type { EntryReport, RunContext, RunFlags } from './run-context';
import { resultsOf, runJobEntry } from './run-job';

export async function run(path: string | undefined, given: RunFlags): Promise<boolean> {
  const flags = withVariableFiles(given);
  const all = await loadApp(flags);
  const entries = runnable(all, path, flags);
  const values = new SlotValues(flags.set);
  values.refuseUnknown(all);
  values.demand(entries);
  checkOutputs(entries, flags);

  const junit = flags.junit === undefined ? undefined : new JUnitFile(flags.junit);
  const context: RunContext = { flags, values, junit, results: new Map() };
  const reports = new Map<string, EntryReport>();
  for (const entry of entries) {
    const failed = alongChain(flags.var)(entry, entries).find((earlier) => reports.get(earlier.path)?.error);
    const report = await runEntry(entry, failed, context);
    reports.set(entry.path, report);
    print(entry.path, report, flags);
    if ('status' in report.json && report.json.status === 'stopped') break;
  }
  await context.junit?.close();
  if (flags.json)
    printJson(Object.fromEntries([...reports].map(([key, { json, error }]) => [key, { ...json, error }])));
  return [...reports.values()].every((report) => !report.error);
}

/** What to run, in order, pointed at the endpoint that the flags name. */
function runnable(all: Entry[], path: string | undefined, flags: RunFlags): Entry[] {
  const entries = select(all, path, alongChain(flags.var))
    .map((entry, _, selected) => (entry.kind === 'job' ? forThisMachine(entry, flags, selected) : entry))
    .map((entry) => withOverrides(entry, flags));
  const jobs = entries.filter((entry) => entry.kind === 'job');
  refuseStrayJobFlags(entries, flags);
  const isInAws = (job: JobEntry): boolean => needsAws(job) || earlierJobs(job, entries).some(isInAws);
  const skipped = path === undefined ? jobs.filter(isInAws) : [];
  for (const job of skipped) warn(`${job.path} is skipped, as its data is in AWS; name it to run it`);
  return entries.filter((entry) => !skipped.some((job) => job === entry));
}

function checkOutputs(entries: Entry[], flags: RunFlags): void {
  const jobs = entries.filter((entry) => entry.kind === 'job');
  const inputs: NamedPaths = [
    ...['cdk.json', 'cdk.context.json'].map((file): NamedPaths[0] => [file, file]),
    ...jobs.map((job): NamedPaths[0] => ['the dataset', job.localDataset]),
    ...inputsOf(flags),
  ];
  refuseOverwrites(inputs, [
    ...outputsOf(flags),
    ...jobs.flatMap((job) => resultPaths(`the results of ${job.path}`, resultsOf(job.spec, flags.state))),
  ]);
}

async function runEntry(entry: Entry, failed: Entry | undefined, context: RunContext): Promise<EntryReport> {
  try {
    if (failed) throw new UserError(`Not run, as it waits for ${failed.path}`);
    return await (entry.kind === 'job' ? runJobEntry(entry, context) : runCompletionEntry(entry, context));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    await context.junit?.add(entry.path, [
      { name: entry.path, error: { kind: failed ? 'skipped' : 'error', message: error.message } },
    ]);
    return { json: {}, error: error.message };
  }
}

function print(path: string, { note, text, error }: EntryReport, { json }: RunFlags): void {
  if (text !== undefined && !json) {
    console.log(`${paint('bold', path)}  ${paint('dim', `(${note})`)}\n${indent(inert(text))}\n`);
  }
  if (error) complain(`${path}: ${error}`);
}

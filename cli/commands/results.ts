import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { listDataset, openListing, splitAddress } from '../../core/aws/s3-dataset';
import type { ResultFormat } from '../../core/contracts/run';
import { UserError } from '../../core/errors';
import { resultWriter } from '../../core/results/writers';
import type { JobRun } from '../../core/storage/job-files';
import { type AwsFlags, findJob, type RemoteJob } from '../deployed/find';
import { openInBrowser } from '../runs/open';
import { checkWritable, placeOf } from '../runs/run-here';
import { printJson } from '../terminal';

interface ResultsFlags extends AwsFlags {
  readonly run?: string;
  readonly out?: string;
  readonly failed?: boolean;
  readonly report?: boolean;
}

export async function results(stack: string, name: string | undefined, flags: ResultsFlags): Promise<boolean> {
  const job = await findJob(stack, name, flags);
  const id = flags.run ?? (await job.files.findLatest())?.run;
  if (!id) throw new UserError('The job has no complete run yet; name another with --run, as status lists them');
  const run = job.files.run(id);
  const summary = await run.findSummary();
  if (!summary?.results) throw new UserError(`The run ${id} has no results, or none yet; status shows why`);
  if (flags.report && !summary.report) throw new UserError(`The run ${id} has no report; the job's log says why`);
  if (flags.out && !flags.report) checkName(flags.out, (await run.readRequest()).job.resultFormat);
  if (flags.out) checkWritable(flags.out);
  if (flags.failed && summary.failed + summary.rejected === 0) console.error('No row failed or missed the gate.');
  if (!flags.run) console.error(`Run ${id}, the latest complete one`);

  const out =
    flags.out ?? (flags.report ? join(mkdtempSync(join(tmpdir(), 'chat-completions-')), 'report.html') : undefined);
  const folder = flags.failed ? run.store.address(run.keys.report('failed/')) : summary.results;
  const content = joined(job, run, flags.report ? (summary.report as string) : folder);
  if (out) await placeOf(out).store.upload(placeOf(out).key, content);
  if (flags.json) printJson({ ...summary, out });
  else if (out) console.log(out);
  else await pipeline(content, process.stdout).catch(ignoreClosedPipe);
  if (out && flags.report) await openInBrowser(out);
  return true;
}

function checkName(out: string, format: ResultFormat): void {
  if (/\.csv$/i.test(out) === (format === 'csv') || !/\.(csv|jsonl|ndjson)$/i.test(out)) return;
  throw new UserError(
    `The job writes ${format === 'csv' ? 'CSV' : 'JSON Lines'}; name ${out} to match, or change its resultFormat`,
  );
}

/** The files at an address as one, with the header that each CSV part has only once. */
async function* joined({ s3 }: RemoteJob, run: JobRun, address: string): AsyncIterable<Buffer> {
  const { bucket, key } = splitAddress(address);
  const { files } = openListing(s3, await listDataset(s3, { bucket, key, prefix: '' }, key));
  const headerBytes = files.length > 1 ? Buffer.byteLength(await headerOf(run)) : 0;
  for (const [index, file] of files.entries()) {
    const start = index === 0 ? 0 : headerBytes;
    if (start < file.size) yield* file.stream({ start, end: file.size }) as AsyncIterable<Buffer>;
  }
}

async function headerOf(run: JobRun): Promise<string> {
  return resultWriter((await run.readRequest()).job.resultFormat, (await run.readPrepared()).shape).header;
}

/** As when the results are piped into `head`. */
function ignoreClosedPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}

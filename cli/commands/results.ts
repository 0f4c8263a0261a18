import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { UserError } from '../../core/errors';
import { type AwsFlags, findJob } from '../deployed/find';
import { filesAt, formatToWrite, resultsAs } from '../deployed/results';
import { openInBrowser } from '../runs/open';
import { PIPE } from '../runs/pipes';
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
  const named =
    flags.out ?? (flags.report ? join(mkdtempSync(join(tmpdir(), 'chat-completions-')), 'report.html') : PIPE);
  const out = named === PIPE ? undefined : named;
  if (out) checkWritable(out);
  if (flags.failed && summary.failed + summary.rejected === 0) console.error('No row failed or missed the gate.');
  if (!flags.run) console.error(`Run ${id}, the latest complete one`);

  const read = async function* (): AsyncIterable<Uint8Array> {
    if (flags.report) {
      for (const file of await filesAt(job, summary.report as string)) yield* file.stream();
      return;
    }
    const request = await run.readRequest();
    yield* resultsAs(formatToWrite(out, request.job.resultFormat), job, run, request, flags.failed === true);
  };
  if (out) await placeOf(out).store.upload(placeOf(out).key, read() as AsyncIterable<Buffer>);
  if (flags.json) printJson({ ...summary, out });
  else if (out) console.log(out);
  else await pipeline(read, process.stdout).catch(ignoreClosedPipe);
  if (out && flags.report) await openInBrowser(out);
  return true;
}

/** As when the results are piped into `head`. */
function ignoreClosedPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}

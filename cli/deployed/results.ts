import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import { listDataset, openListing, splitAddress } from '../../core/aws/s3-dataset';
import type { ResultFormat } from '../../core/contracts/run';
import { isGzipped } from '../../core/datasets/formats';
import type { SourceFile } from '../../core/datasets/rows';
import { UserError } from '../../core/errors';
import { collect } from '../../core/results/collect';
import { findFormat, formatOfPath, withoutGzip } from '../../core/results/formats';
import { newTotals } from '../../core/results/totals';
import type { JobRun } from '../../core/storage/job-files';
import type { RunRequest } from '../../core/storage/records/job';
import { scratchPath } from '../runs/pipes';
import { placeOf } from '../runs/run-here';
import type { RemoteJob } from './find';

type Bytes = AsyncIterable<Uint8Array>;

const QUOTE = 34;
const LINE_END = 10;

/** Without a known extension, the results are the job's own text. */
export function formatToWrite(out: string | undefined, stored: ResultFormat): ResultFormat {
  const own = withoutGzip(stored);
  const named = out && (isGzipped(out) ? formatOfPath(out) : findFormat(out));
  if (!named) return own === 'parquet' ? 'flat' : own;
  // A job names its flat parts .jsonl too.
  const staysFlat = own === 'flat' && !/\.openai\.jsonl(\.gz)?$/i.test(out);
  return staysFlat ? (named.replace('openai', 'flat') as ResultFormat) : named;
}

export async function filesAt({ s3 }: RemoteJob, address: string): Promise<SourceFile[]> {
  const { bucket, key } = splitAddress(address);
  return openListing(s3, await listDataset(s3, { bucket, key, prefix: '' }, key)).files;
}

/** A run's results, or its failed rows, as one file. */
export async function* resultsAs(
  format: ResultFormat,
  job: RemoteJob,
  run: JobRun,
  request: RunRequest,
  onlyFailed: boolean,
): Bytes {
  const address = run.store.address(onlyFailed ? run.keys.report('failed/') : run.keys.results(request));
  const parts = await filesAt(job, address);
  if (parts.length === 0) return;
  const own = withoutGzip(request.job.resultFormat);
  if (own === withoutGzip(format) && (own !== 'parquet' || parts.length === 1)) {
    const content = joined(parts, own === 'csv');
    return yield* format.endsWith('.gz') ? Readable.from(content).compose(createGzip()) : content;
  }

  // No format holds all that another needs, so the file is written anew from the run's rows and answers.
  const { attempt } = request;
  const prepared = await run.findPrepared();
  const isTrimmed = prepared?.rows !== 0 && (await run.store.list(run.keys.folder('rows'), 1)).length === 0;
  if (!prepared || isTrimmed) {
    throw new UserError(
      `The run ${run.id} is past its job's reuseWindow, so its results can no longer be converted or merged; copy them from ${address}`,
    );
  }
  if ((await run.findCollected(attempt))?.chunk !== prepared.chunks.length)
    throw new UserError(`The run ${run.id} was resumed and has not written its results since; wait, or resume it`);
  const path = scratchPath('results');
  await collect(run, prepared, 0, newTotals(), { attempt, format, [onlyFailed ? 'failed' : 'results']: placeOf(path) });
  yield* createReadStream(path);
}

async function* joined(parts: SourceFile[], hasHeader: boolean): Bytes {
  for (const [index, part] of parts.entries()) {
    if (part.size === 0) continue;
    const content = isGzipped(part.name) ? Readable.from(part.stream()).compose(createGunzip()) : part.stream();
    yield* hasHeader && index > 0 ? withoutHeader(content) : content;
  }
}

async function* withoutHeader(csv: Bytes): Bytes {
  let isInHeader = true;
  let isQuoted = false;
  for await (const bytes of csv) {
    let at = 0;
    for (; isInHeader && at < bytes.length; at++) {
      if (bytes[at] === QUOTE) isQuoted = !isQuoted;
      isInHeader = isQuoted || bytes[at] !== LINE_END;
    }
    yield bytes.subarray(at);
  }
}

// The CPU of `batch` beside the official SDK's, against an endpoint with no limits and no latency.
import { CLI, inTurns, print, ROOT, TINY } from './measure.mjs';
import { race } from './race.mjs';

const ROWS = TINY ? 20 : 50_000;

const cpuOf = (command) => async () => {
  const { cpuSeconds, missing } = await race({ rows: ROWS }, command);
  if (missing > 0) throw new Error(`${command} lost ${missing} rows`);
  return cpuSeconds;
};
const sdk = [8, 64, 512].map((concurrency) => cpuOf(`node ${ROOT}/bench/baseline/sdk-batch.mjs ${concurrency}`));
const trials = await inTurns(1, ...sdk);
const best = sdk[trials.indexOf(Math.min(...trials))];
const [oursSeconds, sdkSeconds] = await inTurns(3, cpuOf(`node ${CLI} batch $IN --out $OUT --state $OUT.state`), best);
print({ rows: ROWS, oursSeconds, sdkSeconds, ratio: oursSeconds / sdkSeconds });

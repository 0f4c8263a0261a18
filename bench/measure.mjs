import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/cli.mjs');

/** `npm run bench -- --tiny` only checks that each benchmark works. Its figures mean nothing. */
export const TINY = process.env.BENCH_TINY === '1';

const REPORT_USAGE = `data:text/javascript,import{writeSync}from'node:fs';process.on('exit',()=>writeSync(3,JSON.stringify(process.resourceUsage())))`;

/** Runs Node with these arguments, and returns what the process took. */
export async function measureNode(args, { env, cwd, mayFail } = {}) {
  // Reading extra certificates would add the same constant to both sides of every ratio.
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  const started = performance.now();
  const child = spawn(process.execPath, ['--import', REPORT_USAGE, ...args], {
    cwd,
    env: { ...inherited, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [stdout, stderr, usage, [status]] = await Promise.all([...child.stdio.slice(1).map(text), once(child, 'exit')]);
  if (status !== 0 && !mayFail) throw new Error(`node ${args.join(' ')} failed:\n${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  return {
    stdout,
    stderr,
    wallMs: performance.now() - started,
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    memoryMb: maxRSS / 1024,
  };
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Calls the measurements in turn, so that a drift in the machine's speed touches all alike. Returns their medians. */
export async function inTurns(turns, ...measurements) {
  const samples = measurements.map(() => []);
  for (let turn = 0; turn < (TINY ? 1 : turns); turn++) {
    for (const [index, measure] of measurements.entries()) samples[index].push(await measure(turn));
  }
  return samples.map(median);
}

const scratch = mkdtempSync(join(tmpdir(), 'bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function scratchFolder() {
  const folder = mkdtempSync(join(scratch, 's'));
  return folder;
}

export function print(figures) {
  console.log(
    JSON.stringify(figures, (_, value) =>
      typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value,
    ),
  );
}

/** Keeps the AWS SDK on this machine. */
export function loopbackAws(url) {
  return {
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: url,
  };
}

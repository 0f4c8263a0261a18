// Runs the benchmarks that are named, or all of them. Each prints JSON lines.
// Usage: node bench/all.mjs [--tiny] [NAME [ARGUMENT...]]
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { ROOT } from './measure.mjs';

const ALL = [
  'quota',
  'cpu',
  'recovery',
  'savings',
  'scale',
  'formats',
  'result-formats',
  'attachments',
  'grouping',
  'adapters',
  'cold-start',
  'synth',
  'groups',
  'commands',
  'plan-tokens',
  'plan-speed',
  'job',
];
const isTiny = process.argv[2] === '--tiny';
const [name, ...args] = process.argv.slice(isTiny ? 3 : 2);
/** Those that take their size as an argument. The others read `BENCH_TINY`. */
const TINY_ARGS = { 'plan-speed': ['200'], formats: ['100'], 'result-formats': ['100'] };

for (const each of name ? [name] : ALL) {
  const file = readdirSync(`${ROOT}/bench`).find((candidate) => candidate.startsWith(`${each}.`));
  if (!file) throw new Error(`There is no benchmark ${each}; there are ${ALL.join(', ')}`);
  console.log(`# ${each}`);
  const size = (isTiny && TINY_ARGS[each]) || [];
  const { status } = spawnSync(process.execPath, ['--import=tsx', `bench/${file}`, ...size, ...args], {
    env: { ...process.env, BENCH_TINY: isTiny ? '1' : '' },
    cwd: ROOT,
    stdio: 'inherit',
  });
  if (status !== 0) process.exit(status ?? 1);
}

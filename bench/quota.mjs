// The share of each metered profile's limit that `batch` fills with no settings. With `sdk`, the same for the
// official SDK under p-map, at its best of three concurrencies.
import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { CLI, print, ROOT, TINY } from './measure.mjs';
import { race } from './race.mjs';

const { unlimited: _, ...profiles } = JSON.parse(readFileSync(new URL('profiles.json', import.meta.url), 'utf8'));
const wanted = process.argv.slice(2);
const commands = wanted.includes('sdk')
  ? [8, 64, 512].map((concurrency) => `node ${ROOT}/bench/baseline/sdk-batch.mjs ${concurrency}`)
  : [`node ${CLI} batch $IN --out $OUT --state $OUT.state`];
const named = Object.keys(profiles).filter((name) => wanted.includes(name));

// The races wait on their quotas, not on the CPU, so the SDK's can overlap.
for (const profile of named.length > 0 ? named : Object.keys(profiles)) {
  const options = { ...profiles[profile], ...(TINY && { rows: 5, latencyMs: 10 }) };
  const results = await pMap(commands, (command) => race(options, command, 120));
  if (results.every(({ missing }) => missing > 0)) process.exitCode = 1;
  print({ profile, ...results.toSorted((a, b) => (b.ofLimit ?? 0) - (a.ofLimit ?? 0))[0] });
}

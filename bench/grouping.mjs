// Grouping a million rows: into few large groups, into many small ones, and with more text than fits in one reading.
import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, measureNode, print, scratchFolder, TINY } from './measure.mjs';

const ROWS = TINY ? 1000 : 1_000_000;
const PROMPT = 'Sum up for {{ team }}: {% for row in rows %}{{ row.body }}\n{% endfor %}';

for (const [groups, characters] of [
  [ROWS / 1000, 100],
  [ROWS, 100],
  [ROWS / 1000, 800],
]) {
  const cwd = scratchFolder();
  const path = join(cwd, 'in.csv');
  appendFileSync(path, 'id,team,body\n');
  for (let first = 0; first < ROWS; first += 1000) {
    const line = (_, at) =>
      `t${first + at},team ${(first + at) % groups},${`${first + at} `.padEnd(characters, 'late parcel ')}\n`;
    appendFileSync(path, Array.from({ length: 1000 }, line).join(''));
  }
  const args = [
    CLI,
    'batch',
    'in.csv',
    '--prompt',
    PROMPT,
    '--model',
    'gpt-4o-mini',
    '--group-by',
    'team',
    '--plan',
    '--json',
  ];
  const { stdout, cpuMs, memoryMb } = await measureNode(args, { cwd });
  const [{ requests }] = Object.values(JSON.parse(stdout));
  print({ rows: ROWS, megabytes: statSync(path).size / 2 ** 20, groups: requests, cpuSeconds: cpuMs / 1000, memoryMb });
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { QUICK_START_FLAGS, quickStartEnv } from './quick-start';

export const ROOT = join(__dirname, '..', '..');

/** Starts the bundled command line. */
export function startCli(args: string[], { cwd = ROOT, env = {} } = {}) {
  const child = spawn(process.execPath, [...QUICK_START_FLAGS, join(ROOT, 'dist/cli/cli.mjs'), ...args], {
    cwd,
    env: { ...quickStartEnv(), ...env },
  });
  const finished = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]).then(
    ([stdout, stderr, [status]]) => ({
      stdout,
      stderr,
      status,
      get json() {
        return JSON.parse(stdout);
      },
    }),
  );
  return { child, finished };
}

export const cli = (args: string[], options?) => startCli(args, options).finished;

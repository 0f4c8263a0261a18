// The tests start hundreds of short-lived processes that only call our fakes, so their start-up time adds up.
import { join } from 'node:path';

export const QUICK_START_FLAGS = [
  // Optimizing undici's WebAssembly parser takes a fifth of such a process's CPU.
  '--liftoff-only',
  `--require=${join(__dirname, 'code-cache.js')}`,
];

/** Reading extra certificates can double the time that Node takes to start. */
export function quickStartEnv() {
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  return env;
}

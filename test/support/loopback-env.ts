/** The environment for a process that only calls our fakes. Reading extra certificates can double Node's start-up time. */
export function loopbackEnv() {
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  return env;
}

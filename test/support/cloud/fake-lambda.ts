import { fork } from 'node:child_process';
import { join } from 'node:path';
import { QUICK_START_FLAGS, quickStartEnv } from '../quick-start';

/** Runs bundled handlers in processes of their own, one event at a time each, and kills them at their timeout. */
export class FakeLambda {
  logs = '';
  /** Stands in for every function's timeout, so that tests can reach it. */
  timeoutMs?: number;
  clockAheadMs = 0;
  /** How many functions may run at once. A new account has 10. */
  concurrency = 1000;
  invocations = 0;
  private readonly idle = new Map<string, any[]>();
  private readonly busy = new Set<any>();

  constructor(private readonly awsUrl: string) {}

  async invoke({ name, code, handler, role, environment, timeoutSeconds }, event) {
    if (this.busy.size >= this.concurrency)
      throw Object.assign(new Error('Rate Exceeded.'), { name: 'Lambda.TooManyRequestsException' });
    this.invocations++;
    environment = { ...environment, CLOCK_AHEAD_MS: this.clockAheadMs };
    const pool = JSON.stringify([code, role, environment]);
    const sandbox = this.idle.get(pool)?.pop() ?? this.start(join(code, handler), { name, role, environment });
    const timeoutMs = this.timeoutMs ?? timeoutSeconds * 1000;
    const timer = setTimeout(() => sandbox.kill('SIGKILL'), timeoutMs);
    this.busy.add(sandbox);
    const { result, error, died } = await new Promise<any>((resolve) => {
      sandbox.once('message', resolve).once('exit', () => resolve({ died: true }));
      sandbox.send({ event, deadline: Date.now() + timeoutMs });
    });
    clearTimeout(timer);
    this.busy.delete(sandbox.removeAllListeners('exit'));
    if (died) throw Object.assign(new Error('Task timed out'), { name: 'Sandbox.Timedout' });
    this.idle.set(pool, [...(this.idle.get(pool) ?? []), sandbox]);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }

  /** Every value that was published for an embedded metric. */
  metric(name) {
    const lines = this.logs
      .split('\n')
      .filter((line) => line.startsWith('{"_aws"'))
      .map((line) => JSON.parse(line));
    return lines
      .filter(({ _aws }) => _aws.CloudWatchMetrics[0].Metrics.some(({ Name }) => Name === name))
      .map((line) => line[name]);
  }

  killRunning() {
    for (const sandbox of this.busy) sandbox.kill('SIGKILL');
  }

  close() {
    for (const sandbox of [...this.busy, ...[...this.idle.values()].flat()]) sandbox.kill('SIGKILL');
  }

  private start(handler, { name, role, environment }) {
    const env = {
      ...quickStartEnv(),
      ...environment,
      AWS_ENDPOINT_URL: this.awsUrl,
      AWS_ACCESS_KEY_ID: role,
      AWS_LAMBDA_FUNCTION_NAME: name,
    };
    const sandbox = fork(join(__dirname, 'sandbox.js'), [handler], { env, silent: true, execArgv: QUICK_START_FLAGS });
    for (const output of [sandbox.stdout, sandbox.stderr]) {
      output?.on('data', (chunk) => {
        this.logs += chunk;
      });
    }
    return sandbox;
  }
}

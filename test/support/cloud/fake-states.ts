import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsError } from './aws-error';
import { TokenBucket } from './token-bucket';

const MAX_STATE_BYTES = 256 * 1024;
const MAX_HISTORY_EVENTS = 25_000;
const EVENTS_PER_STATE = 5;

const failure = (name, message) => Object.assign(new Error(message), { name });
const handles = ({ ErrorEquals }, { name }) =>
  ErrorEquals.includes(name) ||
  (ErrorEquals.includes('States.ALL') && !/^States\.(Runtime|DataLimitExceeded)$/.test(name));

function select(path, data, context) {
  const [root, ...steps] = path.split('.');
  const value = steps.reduce((parent, step) => parent?.[step], root === '$$' ? context : data);
  if (value === undefined) throw failure('States.Runtime', `${path} is not in the input`);
  return value;
}

function parameters(template, data, context) {
  if (typeof template !== 'object' || template === null) return template;
  const entries = Object.entries(template).map(([key, value]) =>
    key.endsWith('.$') ? [key.slice(0, -2), select(value, data, context)] : [key, parameters(value, data, context)],
  );
  return Object.fromEntries(entries);
}

const place = (path = '$', data, result) =>
  path === null ? data : path === '$' ? result : { ...data, [path.slice(2)]: result };

/** Our own Step Functions, for the JSONPath states that jobs use. It holds to the documented limits and quotas. */
export class FakeStates {
  /** By ARN. */
  readonly executions = new Map<string, any>();
  /** Seconds of every Wait state that was not zero. */
  readonly waits: number[] = [];
  largestStateBytes = 0;
  /** What is billed: each state that is entered, and each retry. */
  transitions = 0;
  /** An account's default quotas in us-east-1. A throttled transition is only delayed. */
  readonly quotas = {
    DescribeExecution: new TokenBucket(300, 15),
    StartExecution: new TokenBucket(1300, 300),
    StopExecution: new TokenBucket(1000, 200),
    StateTransition: new TokenBucket(5000, 5000),
  };
  throttledCalls = 0;
  /** How long a second of a retry's interval lasts. Wait states last their real time, as handlers read the clock. */
  retrySecondMs = 20;
  /** Runs before each task with its payload; it may throw, as Lambda does when it throttles. */
  beforeTask: any;
  onStatusChange: any;

  constructor(private readonly cloud) {
    Object.assign(cloud.aws.operations, {
      StartExecution: ({ stateMachineArn, name, input }, caller) => {
        caller.demand('states:StartExecution', stateMachineArn);
        this.meter('StartExecution');
        const { executionArn, startDate } = this.start(stateMachineArn, JSON.parse(input ?? '{}'), name);
        return { executionArn, startDate };
      },
      DescribeExecution: ({ executionArn }, caller) => {
        caller.demand('states:DescribeExecution', executionArn);
        this.meter('DescribeExecution');
        const execution = this.executions.get(executionArn);
        if (!execution) throw new AwsError(400, 'ExecutionDoesNotExist');
        const { status, error, cause, input, output, startDate, stateMachineArn } = execution;
        return {
          executionArn,
          stateMachineArn,
          status,
          error,
          cause,
          startDate,
          input: JSON.stringify(input),
          output: JSON.stringify(output),
        };
      },
      StopExecution: ({ executionArn }, caller) => {
        caller.demand('states:StopExecution', executionArn);
        this.meter('StopExecution');
        this.stop(executionArn);
      },
    });
  }

  /** Returns the execution; its `ended` resolves to itself. */
  start(stateMachineArn, input = {}, name: string = randomUUID()) {
    const executionArn = `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
    const existing = this.executions.get(executionArn);
    if (existing?.status === 'RUNNING' && JSON.stringify(existing.input) === JSON.stringify(input)) return existing;
    if (existing) throw new AwsError(400, 'ExecutionAlreadyExists');
    if (!/^[^\s:/]{1,80}$/.test(name)) throw new AwsError(400, 'InvalidName');

    const { properties } = this.cloud
      .resources('AWS::StepFunctions::StateMachine')
      .find(({ arn }) => arn === stateMachineArn);
    const caller = this.cloud.aws.caller(properties.RoleArn.split('/').at(-1));
    const execution: any = { executionArn, stateMachineArn, input, status: 'RUNNING', startDate: Date.now() / 1000 };
    const context = { Execution: { Id: executionArn, Input: input, StartTime: new Date().toISOString() } };
    this.executions.set(executionArn, execution);
    execution.ended = this.run(JSON.parse(properties.DefinitionString), input, { context, caller, execution }).then(
      (output) => this.end(execution, { status: 'SUCCEEDED', output }),
      ({ name: error, message: cause }) => this.end(execution, { status: 'FAILED', error, cause }),
    );
    return execution;
  }

  /** As StopExecution does, this skips every Catch and leaves running functions running. */
  stop(executionArn) {
    this.end(this.executions.get(executionArn), { status: 'ABORTED' });
  }

  /** Waits until no execution is running. */
  async idle() {
    for (let seen = -1; seen < this.executions.size; ) {
      seen = this.executions.size;
      await Promise.all([...this.executions.values()].map((execution) => execution.ended));
    }
    return [...this.executions.values()];
  }

  close() {
    for (const execution of this.executions.values()) if (execution.status === 'RUNNING') execution.status = 'ABORTED';
  }

  private meter(operation) {
    if (this.quotas[operation].take()) return;
    this.throttledCalls++;
    throw new AwsError(400, 'ThrottlingException', 'Rate exceeded');
  }

  private async transition() {
    while (!this.quotas.StateTransition.take()) await sleep(10);
    this.transitions++;
  }

  private end(execution, outcome) {
    if (execution.status === 'RUNNING') this.onStatusChange?.(Object.assign(execution, outcome));
    return execution;
  }

  private async run({ StartAt, States }, input, scope) {
    let data = input;
    for (
      let name = StartAt, events = 0;
      scope.execution.status === 'RUNNING' && !scope.isCancelled?.();
      events += EVENTS_PER_STATE
    ) {
      await this.transition();
      const state = States[name];
      const bytes = Buffer.byteLength(JSON.stringify(data));
      this.largestStateBytes = Math.max(this.largestStateBytes, bytes);
      if (bytes > MAX_STATE_BYTES) throw failure('States.DataLimitExceeded', name);
      if (events > MAX_HISTORY_EVENTS) throw failure('States.Runtime', 'The history is full');
      const at = (path) => select(path, data, scope.context);

      if (state.Type === 'Succeed') return at(state.OutputPath ?? '$');
      if (state.Type === 'Fail') throw failure(at(state.ErrorPath), at(state.CausePath));
      if (state.Type === 'Choice') {
        name =
          state.Choices.find((rule) => at(rule.Variable) === (rule.StringEquals ?? rule.BooleanEquals))?.Next ??
          state.Default;
        continue;
      }
      try {
        data = place(state.ResultPath, data, await this.withRetries(state, () => this.act(state, data, scope), scope));
        if (state.End) return data;
        name = state.Next;
      } catch (error) {
        const catcher = state.Catch?.find((each) => handles(each, error));
        if (!catcher) throw error;
        data = place(catcher.ResultPath, data, {
          Error: error.name,
          Cause: JSON.stringify({ errorMessage: error.message }),
        });
        name = catcher.Next;
      }
    }
  }

  private async withRetries({ Retry = [] }, action, { execution }) {
    const retries = new Map();
    for (;;) {
      try {
        return await action();
      } catch (error) {
        const retrier: any = Retry.find((each) => handles(each, error));
        const count = retries.get(retrier) ?? 0;
        if (!retrier || count >= (retrier.MaxAttempts ?? 3) || execution.status !== 'RUNNING') throw error;
        retries.set(retrier, count + 1);
        const { IntervalSeconds = 1, BackoffRate = 2, MaxDelaySeconds = Infinity, JitterStrategy } = retrier;
        const seconds = Math.min(MaxDelaySeconds, IntervalSeconds * BackoffRate ** count);
        await sleep(seconds * (JitterStrategy === 'FULL' ? Math.random() : 1) * this.retrySecondMs);
        await this.transition();
      }
    }
  }

  private async act(state, data, scope) {
    switch (state.Type) {
      case 'Pass':
        return state.Result ?? data;
      case 'Wait': {
        const seconds = select(state.SecondsPath, data, scope.context);
        if (!Number.isInteger(seconds) || seconds < 0) throw failure('States.Runtime', `Cannot wait ${seconds} s`);
        if (seconds > 0) this.waits.push(seconds);
        await sleep(seconds * 1000, undefined, { ref: false });
        return data;
      }
      case 'Task': {
        const payload = parameters(state.Parameters, data, scope.context);
        scope.caller.demand('lambda:InvokeFunction', state.Resource);
        await this.beforeTask?.(payload);
        return this.cloud.invoke(state.Resource, payload);
      }
      case 'Map':
        return this.map(state, data, scope);
      default:
        throw failure('States.Runtime', `Cannot run a ${state.Type} state`);
    }
  }

  /** Children are executions of their own; one that fails cancels the others. */
  private async map({ ItemsPath, ItemProcessor }, data, scope) {
    scope.caller.demand('states:StartExecution', scope.execution.stateMachineArn);
    let hasFailed = false;
    const children = select(ItemsPath, data, scope.context).map((item) =>
      this.run(ItemProcessor, item, { ...scope, context: {}, isCancelled: () => hasFailed }),
    );
    return Promise.all(children).catch(() => {
      hasFailed = true;
      throw failure('States.ExceedToleratedFailureThreshold', 'The specified tolerated failure threshold was exceeded');
    });
  }
}

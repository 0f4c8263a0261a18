// `cdk-chat-completions/engine`: the engine for programs that have no CDK app.

export { UserError } from '../errors';
export type * from './api';
export { complete } from './complete';
export { runBatch } from './run-batch';

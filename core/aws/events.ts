import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { EVENT_SOURCE, EVENT_TYPES } from '../contracts/job';
import { stateMachineOf } from '../contracts/steps';
import { CLIENT_CONFIG } from './client-config';

/** Says on EventBridge that a job's run has ended. */
export async function announce(event: { readonly execution: string }, hasPassed: boolean): Promise<void> {
  const entry = {
    Source: EVENT_SOURCE,
    DetailType: hasPassed ? EVENT_TYPES.succeeded : EVENT_TYPES.failed,
    Resources: [stateMachineOf(event.execution)],
    Detail: JSON.stringify(event),
  };
  const client = new EventBridgeClient(CLIENT_CONFIG);
  const { FailedEntryCount, Entries } = await client.send(new PutEventsCommand({ Entries: [entry] }));
  if (FailedEntryCount) throw new Error(`EventBridge refused the run's event (${Entries?.[0]?.ErrorCode})`);
}

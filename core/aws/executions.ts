import { DescribeExecutionCommand, type SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { StartInput } from '../contracts/start-input';

export async function isRunning(sfn: SFNClient, executionArn: string): Promise<boolean> {
  try {
    return (await sfn.send(new DescribeExecutionCommand({ executionArn }))).status === 'RUNNING';
  } catch (error) {
    if ((error as Error).name === 'ExecutionDoesNotExist') return false;
    throw error;
  }
}

/** Returns the execution's ARN. A second delivery of the event that starts it finds the name taken. */
export async function startOnce(
  sfn: SFNClient,
  stateMachineArn: string,
  name: string,
  input: StartInput,
): Promise<string> {
  await sfn.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) })).catch((error) => {
    if (error.name !== 'ExecutionAlreadyExists') throw error;
  });
  return `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
}

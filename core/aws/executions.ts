import { DescribeExecutionCommand, type SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';

/** An account may ask only 15 times a second. A throttled caller is told yes, and so looks again later. */
export async function isRunning(sfn: SFNClient, executionArn: string): Promise<boolean> {
  try {
    return (await sfn.send(new DescribeExecutionCommand({ executionArn }))).status === 'RUNNING';
  } catch (error) {
    const { name } = error as Error;
    if (name === 'ExecutionDoesNotExist') return false;
    if (name === 'ThrottlingException') return true;
    throw error;
  }
}

/** Returns the execution's ARN. A second delivery of the event that starts it finds the name taken. */
export async function startOnce(sfn: SFNClient, stateMachineArn: string, name: string, input: object): Promise<string> {
  await sfn.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) })).catch((error) => {
    if (error.name !== 'ExecutionAlreadyExists') throw error;
  });
  return `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
}

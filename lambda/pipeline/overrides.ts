import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import type { ActionSpec } from '../../core/contracts/action';
import type { Override } from '../../core/gates/gate';
import { shorten } from '../../core/json';
import type { JobSummary } from '../../core/storage/records/job';

/** Leaves room in a failure's message for the command that waives it. */
const MAX_DETAIL = 3800;

/** Why a run that failed stops nothing. A waiver in code would come with a new commit, and so with a new key. */
export async function findOverride(
  { advisory, waivers }: ActionSpec,
  summary: JobSummary,
): Promise<Override | undefined> {
  if (advisory && summary.status === 'over_budget') return { kind: 'advisory' };
  if (!summary.isWaivable) return undefined;
  try {
    const read = new GetParameterCommand({ Name: waivers.prefix + summary.key, WithDecryption: true });
    const { Parameter } = await new SSMClient(CLIENT_CONFIG).send(read);
    return { kind: 'waived', reason: Parameter?.Value ?? '' };
  } catch (error) {
    if ((error as Error).name === 'ParameterNotFound') return undefined;
    throw error;
  }
}

/** What went wrong, with the command that would waive it. */
export function describeFailedRun(
  { waivers }: ActionSpec,
  { cause = '', detail = cause, isWaivable, key }: JobSummary,
): string {
  if (!isWaivable) return shorten(detail, MAX_DETAIL);
  const command = `aws ssm put-parameter --region ${waivers.region} --name ${waivers.prefix}${key} --type String --value 'YOUR REASON'`;
  return `${shorten(detail, MAX_DETAIL)} Run this in the pipeline's account, then press Retry:\n\n${command}`;
}

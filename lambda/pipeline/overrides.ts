import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { ActionSpec } from '../../core/contracts/action';
import { shorten } from '../../core/json';
import type { JobSummary } from '../../core/storage/job-files';
import { configFor } from './job-access';

/** Leaves room in a failure's message for the command that waives it. */
const MAX_DETAIL = 3800;

/** Why a run that failed stops nothing. A waiver in code would come with a new commit, and so with a new key. */
export async function findExcuse({ advisory, waivers }: ActionSpec, summary: JobSummary): Promise<string | undefined> {
  if (advisory && summary.status === 'over_budget') return 'advisory';
  if (!isWaivable(summary)) return undefined;
  try {
    const read = new GetParameterCommand({ Name: waivers.prefix + summary.key, WithDecryption: true });
    const { Parameter } = await new SSMClient(configFor({})).send(read);
    return `waived: ${Parameter?.Value}`;
  } catch (error) {
    if ((error as Error).name === 'ParameterNotFound') return undefined;
    throw error;
  }
}

/** What went wrong, and what to do about it in a pipeline. */
export function describeFailure({ waivers }: ActionSpec, summary: JobSummary): string {
  const detail = shorten(detailOf(summary), MAX_DETAIL);
  if (!isWaivable(summary)) return detail;
  const command = `aws ssm put-parameter --region ${waivers.region} --name ${waivers.prefix}${summary.key} --type String --value 'YOUR REASON'`;
  return `${detail} Run this in the pipeline's account, then press Retry:\n\n${command}`;
}

/** The job's own advice is to resume, which a pipeline would not see. The model's words are left as they are. */
export function detailOf({ status, cause = '', detail = cause }: JobSummary): string {
  return status === 'rejected' ? detail : detail.replace(/(?<=; |and |then )resume( the run)?\b/, 'press Retry');
}

/** Only a gate's verdict offers its key: a bad dataset or a refused delivery does not. */
function isWaivable({ key, cause }: JobSummary): boolean {
  return key !== '' && cause?.includes(key) === true;
}

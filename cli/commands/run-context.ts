import type { LocalResults } from '../app/chain';
import type { JobFlags } from '../app/jobs';
import type { SlotValues } from '../app/values';
import type { AnswerFlags } from '../batch-options';
import type { AppFlags, EndpointFlags } from '../options';
import type { JUnitFile } from '../runs/junit';

export interface RunFlags extends AppFlags, AnswerFlags, EndpointFlags, JobFlags {
  readonly state: string;
  readonly sample?: boolean;
  readonly showSensitive?: boolean;
  readonly json?: boolean;
  readonly junit?: string;
  readonly open?: boolean;
}

export interface RunContext {
  readonly flags: RunFlags;
  readonly values: SlotValues;
  readonly results?: LocalResults;
  readonly junit?: JUnitFile;
}

/** How one construct's run went. */
export interface EntryReport {
  readonly json: object;
  /** What follows the path in the heading, and the text below it. */
  readonly note?: string;
  readonly text?: string;
  readonly error?: string;
}

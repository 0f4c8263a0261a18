import type { DatasetOptions } from '../datasets/options';
import { type JsonObject, mapValues } from '../json';
import type { Budget } from '../providers/prices/spend';
import type { DeliverySpec } from './delivery';
import type { ResultFormat, RunSpec } from './run';
import type { ScheduleSpec } from './schedule';
import { fillSlots } from './slots';

/** The variable that holds a run's scheduled time, or its start where it has none. */
export const SCHEDULED_TIME = 'scheduled_time';

/** An object, or every object under a prefix. */
export interface DatasetSpec extends DatasetOptions {
  readonly bucket: string;
  /** A template over the run's variables. */
  readonly key: string;
  /** What every key must start with, also one that a run is given. The job may read no other. */
  readonly prefix: string;
  /** A prefix in the bucket that rows may attach objects from, besides the dataset's own folder. */
  readonly attachmentRoot?: string;
  /** An asset's own file name, as its key is a hash. */
  readonly assetName?: string;
  /** Each run is handed its rows, so the bucket, key and prefix are empty. */
  readonly fromPipeline?: boolean;
  /** The root of the job of which one run's results are the rows. The key and prefix are its results' folder. */
  readonly resultsOf?: string;
  readonly where?: string;
  readonly groupBy?: string[];
}

/** A key or prefix up to its last slash. */
export function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf('/') + 1);
}

/** A variable that is read when a run starts. */
export type InputSpec =
  | { readonly kind: 'object'; readonly bucket: string; readonly key: string }
  | { readonly kind: 'parameter'; readonly name: string }
  | { readonly kind: 'results'; readonly bucket: string; readonly root: string; readonly maxAgeSeconds?: number };

/** A `CompletionJob` as plain data. Until its slots are filled, any text in it may hold one. */
export interface JobSpec {
  readonly name: string;
  readonly endpoint: RunSpec['endpoint'];
  readonly properties: JsonObject;
  readonly run: Omit<RunSpec, 'endpoint' | 'properties'>;
  readonly dataset?: DatasetSpec;
  readonly requiredVariables: string[];
  readonly inputs: Record<string, InputSpec>;
  readonly monthlyBudget?: Budget;
  readonly resultFormat: ResultFormat;
  readonly reuseSeconds: number;
  readonly retentionSeconds?: number;
  /** Absent while the job is paused. */
  readonly schedule?: ScheduleSpec;
  readonly runOnDeploy: boolean;
  readonly runOnUpload?: boolean;
  readonly deliveries: DeliverySpec[];
  readonly reportShowsText: boolean;
}

/** Fills a job's slots. In a template, a deploy-time value stays text, as a row's value does. */
export function fillJobSlots(spec: JobSpec, values: JsonObject): JobSpec {
  const asLiterals = mapValues(values, (value) =>
    typeof value === 'string' ? value.replace(/\{(?=[{%])/g, '{{ "{" }}') : value,
  );
  const filled = fillSlots(spec, values);
  return {
    ...filled,
    properties: fillSlots(spec.properties, asLiterals),
    run: { ...filled.run, gate: fillSlots(spec.run.gate, asLiterals) },
  };
}

/** The suffixes of a job's stack outputs, by which the command line finds it. */
export const JOB_OUTPUTS = { stateMachine: 'StateMachine', results: 'Results', latest: 'Latest' } as const;

export const EVENT_SOURCE = 'cdk-chat-completions';
export const EVENT_TYPES = { succeeded: 'Completion Job Succeeded', failed: 'Completion Job Failed' } as const;

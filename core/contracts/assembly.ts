import type { CompletionSpec } from './completion';
import type { JobSpec } from './job';

/** The folder in the cloud assembly where each construct leaves its entry for the command line. */
export const ENTRIES_FOLDER = 'chat-completions';
export const ENTRY_VERSION = 1;

/** Where a slot's value comes from when nothing is deployed. */
export type SlotSource =
  | { readonly kind: 'constant'; readonly value: unknown }
  | { readonly kind: 'answer'; readonly path: string; readonly attribute: string }
  | {
      readonly kind: 'named';
      readonly name: string;
      readonly isList: boolean;
      readonly fallback?: string;
      /** CloudFormation's form of it, where the name says nothing. */
      readonly expression?: string;
    };

export interface EntryBase {
  readonly version: typeof ENTRY_VERSION;
  readonly path: string;
  /** The path of the Stage that holds the construct; empty directly under the app. */
  readonly stage: string;
  /** Where it is deployed, as far as synth knows. */
  readonly stack?: { readonly name?: string; readonly region?: string };
  readonly slots: Record<string, SlotSource>;
  readonly warnings: string[];
}

export interface CompletionEntry extends EntryBase {
  readonly kind: 'completion';
  readonly spec: CompletionSpec;
  /** Paths of the constructs that wait for this one. */
  readonly guards: string[];
}

export interface JobEntry extends EntryBase {
  readonly kind: 'job';
  readonly spec: JobSpec;
  /** The file behind a dataset that is an asset. */
  readonly localDataset?: string;
}

export type Entry = CompletionEntry | JobEntry;

/** One way to ask a row, other than plainly. A `size` of 1 asks it alone. */
export interface Trial {
  readonly size: number;
  readonly isCheaper?: true;
}

/** How a run asks its rows: the cheaper model first, if it has one, and then its own model in packs of `size`. */
export interface Way {
  readonly size: number;
  readonly cheaper?: { readonly size: number; readonly minConfidence: number };
}

/** Random rows that are asked plainly, and in each of the trials. */
export interface Sample {
  readonly rows: number;
  readonly trials: Trial[];
  /** In a test of both models: the confidence under which a row is expected to go up. */
  readonly unsureBelow?: number;
}

export interface OpenSample extends Sample {
  /** How many samples came before it. */
  readonly number: number;
}

/** How a sampled row fared in one trial. */
export interface TrialResult extends Trial {
  /** 1 if its answer was not the plain one, and 0 if it was. Without one, `failure` says why, and a run would ask on. */
  readonly miss?: number;
  readonly failure?: string;
  readonly confidence?: number;
  readonly cost: number;
  /** Names the pack that answered it. */
  readonly pack?: string;
  /** Set where the trial has not ended, and where its packs went wrong as a whole. */
  readonly isOpen?: true;
  readonly isJoint?: true;
}

export interface SampledRow {
  /** Of asking it plainly. */
  readonly cost: number;
  /** In the order of its sample's trials, where each model's sizes rise. */
  readonly trials: TrialResult[];
}

export interface EndedSample extends Sample {
  readonly results: SampledRow[];
}

/** What the samples have shown. Without a way, rows are asked plainly, for the given reason if there are any to ask. */
export interface Decision {
  readonly way?: Way;
  readonly reason?: string;
  /** The share of the last sample that agreed, and the least share of all rows that does, with 95% confidence. */
  readonly agreement?: number;
  readonly bound?: number;
  /** How many rows were asked both ways, and what asking one plainly cost on average. */
  readonly sampled: number;
  readonly plainUsd?: number;
  /** What went wrong in the trials, besides scattered misses. */
  readonly faults?: string[];
}

/** How far a run's savings have come. It is part of the prepared run. */
export interface SavingsProgress {
  /** Counts the samples and what follows them. Each round of work belongs to one phase. */
  phase: number;
  /** How many rows lacked an answer when the run began. The promise is about those. */
  population: number;
  /** The same without duplicates. */
  requests: number;
  /** The sample under way, which has the first rows of `order`. Both are dropped with the decision. */
  sample?: OpenSample;
  /** Row numbers in random order. */
  order?: number[];
  /** The attempt in which the sample last had another pass, for trials that had to wait. */
  repeatedIn?: number;
  /** Whether to ask the cheaper model for logprobs. */
  hasLogprobs: boolean;
  decision?: Decision;
  /** Set in a phase that only calls a cheaper model which the Batch API cannot reach. */
  isCheaperOnly?: boolean;
}

/** Lets a later run of the same rows go on from the samples so far, or in the way that they certified for all the rows. */
export interface SavingsRecord {
  readonly version: 1;
  readonly samples: EndedSample[];
  readonly next: Sample | Decision;
  readonly hasLogprobs: boolean;
}

/** What a run's summary says of its savings. */
export interface SavingsSummary extends Omit<Decision, 'plainUsd'> {
  /** The agreement that was asked for. */
  readonly target: number;
  readonly cheaperModel?: string;
  /** The fields on which answers are compared. With none, it is their text. */
  readonly fields: string[];
  /** Answers that were got in a pack, and from the cheaper model, reused ones included. A row can be both. */
  readonly packed: number;
  readonly cheaper: number;
  /** Against asking this run's rows plainly, at the sample's mean cost. Negative where the trials did not pay. */
  readonly savedUsd?: number;
}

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
  /** Why the cheaper model answered no row, if it did not. */
  readonly cheaperFailure?: string;
}

/** How far a run's savings have come. It is part of the prepared run. */
export interface SavingsProgress {
  /** Counts the samples and what follows them. Each round of work belongs to one phase. */
  phase: number;
  /** How many rows lacked an answer when the run began. The promise is about those. */
  readonly population: number;
  /** The same without duplicates. */
  readonly requests: number;
  /** Those that have begun. Until there is a decision, the last is under way. */
  readonly samples: Sample[];
  /** Row numbers in random order, of which each sample takes the next. Dropped with the decision. */
  order?: number[];
  /** Whether to ask the cheaper model for logprobs. */
  hasLogprobs: boolean;
  decision?: Decision;
  /** Set in a phase that only calls a cheaper model which the Batch API cannot reach. */
  isCheaperOnly?: boolean;
}

/** Lets a later run of the same rows go on in the same way, as the sample certified that way for all of them. */
export interface DecisionRecord {
  readonly version: 1;
  readonly decision: Decision;
  readonly hasLogprobs: boolean;
}

/** What a run's summary says of its savings. */
export interface SavingsSummary extends Omit<Decision, 'plainUsd'> {
  /** The agreement that was asked for. */
  readonly target: number;
  readonly cheaperModel?: string;
  /** Answers that were got in a pack, and from the cheaper model, reused ones included. A row can be both. */
  readonly packed: number;
  readonly cheaper: number;
  /** Against asking this run's rows plainly, at the sample's mean cost. Negative where the trials did not pay. */
  readonly savedUsd?: number;
}

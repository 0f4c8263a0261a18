// The types of `cdk-chat-completions/engine`. They use no other package's types, so that a program needs none.

import type { ServerName } from '../providers/endpoints/spec';

/** A model's address and credentials. With none of `baseUrl` and `server`, it is OPENAI_BASE_URL or OpenAI, with OPENAI_API_KEY. */
export interface Endpoint {
  readonly baseUrl?: string;
  /** The key itself, or SAP's service key as JSON text. It is never stored. */
  readonly apiKey?: string;
  /** Names a service, or says what is at `baseUrl`. */
  readonly server?: ServerName;
  /** Uses the Responses API. */
  readonly responses?: boolean;
  /** For Azure and SAP. */
  readonly deployment?: string;
  readonly apiVersion?: string;
  /** For SAP. */
  readonly resourceGroup?: string;
  /** For Bedrock: its Region, a role to assume, and a guardrail as `ID:VERSION`. */
  readonly region?: string;
  readonly roleArn?: string;
  readonly guardrail?: string;
  readonly headers?: Record<string, string>;
  /** Headers whose values are never stored or quoted. */
  readonly secretHeaders?: Record<string, string>;
  readonly proxy?: string;
  /** The proxy's `user:password`. */
  readonly proxyAuth?: string;
  /** PEM certificates to trust besides the usual ones. */
  readonly caBundle?: string;
  /** Lets the key travel over plain HTTP beyond this machine. */
  readonly allowInsecureHttp?: boolean;
}

/** In dollars per million tokens, in place of the list price. */
export interface TokenPrice {
  readonly input: number;
  readonly output: number;
}

export interface CallOptions {
  readonly endpoint: Endpoint;
  /** How often an answer that misses its schema or tool choice is asked for again. Once by default. */
  readonly repairs?: number;
  /** Takes a reply that ended at `MaxTokens` for an answer. */
  readonly acceptTruncated?: boolean;
  /** Models to ask, in order, when there is no answer. Each is at `endpoint` unless it names its own. */
  readonly fallbacks?: { readonly model: string; readonly endpoint?: Endpoint; readonly price?: TokenPrice }[];
}

export interface CompleteOptions extends CallOptions {
  /** The request as key/value config, in any spelling. */
  readonly properties: object;
  /** How long it may take, retries included. 600 by default. */
  readonly timeoutSeconds?: number;
  /** Gives the call up. */
  readonly signal?: AbortSignal;
}

export interface AnswerChoice {
  readonly content: string;
  readonly toolCalls: { readonly id?: string; readonly name: string; readonly arguments: unknown }[];
  readonly finishReason: string;
  readonly logprobs?: unknown[];
}

/** The first choice's values, and every choice under `choices`. */
export interface CompleteResult extends AnswerChoice {
  /** The content parsed as JSON, or else the arguments of the first tool call. */
  readonly json?: unknown;
  readonly choices: AnswerChoice[];
  readonly model?: string;
  /** The fallback that answered, if one did. */
  readonly fallback?: string;
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number };
  /** What its calls cost. Absent where the model has no list price, or the server reports no usage. */
  readonly usd?: number;
}

export interface BatchOptions extends CallOptions {
  /** The request, with `{{ column }}` wherever a row's value goes. */
  readonly properties: object;
  /** The path of a file or a folder, or the rows themselves. */
  readonly rows: string | Iterable<object> | AsyncIterable<object>;
  /** The folder where answers are stored, so that none is paid for twice. `.chat-completions` by default. */
  readonly state?: string;
  /** How the rows are read. */
  readonly dataset?: {
    readonly format?: 'csv' | 'tsv' | 'jsonl' | 'json' | 'lines' | 'parquet' | 'xlsx' | 'documents';
    readonly encoding?: string;
    readonly escape?: string;
    readonly sheet?: string;
    readonly records?: string;
    /** A folder that rows may attach files from, besides the dataset's own. */
    readonly attachmentRoot?: string;
  };
  /** Only the rows that meet this Liquid condition, such as `stars <= 2`. */
  readonly where?: string;
  /** Makes one row of those with the same values in these columns. It has those columns, and its members in `rows`. */
  readonly groupBy?: string[];
  /** Only this many rows, chosen at random. With one seed, a larger sample contains a smaller one. */
  readonly sample?: { readonly rows: number; readonly seed?: number };
  /** The column that names each row: `id` by default, where the rows have it. `''` numbers the rows. */
  readonly idColumn?: string;
  /** Input columns to repeat in the results, or `['*']` for all. */
  readonly carry?: string[];
  /** Never spends more, over this run and its resumes. */
  readonly budget?: { readonly usd?: number; readonly tokens?: number };
  readonly price?: TokenPrice;
  /** Under a budget: the most that a request with an image, audio or a file can take. */
  readonly maxInputTokens?: number;
  /** How many rows may be unreadable or fail. None by default. */
  readonly tolerance?: { readonly count: number } | { readonly share: number };
  /** Asks afresh, instead of reusing earlier runs' answers. */
  readonly fresh?: boolean;
  /** Identical requests share one answer, as they always do at temperature 0. */
  readonly dedupe?: boolean;
  /** Also sends the rows that failed for their own reasons in two earlier runs. */
  readonly retryFailed?: boolean;
  /** Cheap ways to ask, which the run takes as far as a sample shows that this share of rows keeps its plain answer. */
  readonly savings?: {
    readonly agreement: number;
    readonly pack?: boolean;
    readonly cheaperModel?: string;
    readonly cheaperEndpoint?: Endpoint;
    readonly cheaperPrice?: TokenPrice;
  };
  /** Stops sending. The calls in flight finish, and the run ends as `stopped` with their answers. */
  readonly signal?: AbortSignal;
  /** Called about once a second while calls go out. */
  readonly onProgress?: (progress: Progress) => void;
}

export interface Progress {
  readonly rows: number;
  /** Rows that are answered, reused or failed. */
  readonly done: number;
  readonly failed: number;
  readonly usd?: number;
}

export interface BatchSummary {
  readonly status: 'succeeded' | 'failed' | 'rejected' | 'over_budget' | 'stopped';
  /** Why it did not succeed. `detail` adds the provider's or the model's own words. */
  readonly cause?: string;
  readonly detail?: string;
  readonly rows: number;
  readonly succeeded: number;
  /** Among `succeeded`. */
  readonly reused: number;
  readonly failed: number;
  readonly skipped: number;
  /** How many rows each fallback answered. */
  readonly fallbacks: Record<string, number>;
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly usd?: number;
  /** Without a `way`, rows were asked plainly, and `reason` says why. */
  readonly savings?: {
    readonly way?: {
      readonly size: number;
      readonly cheaper?: { readonly size: number; readonly minConfidence: number };
    };
    readonly reason?: string;
    readonly agreement?: number;
    readonly bound?: number;
    readonly savedUsd?: number;
  };
  readonly errors: { readonly code: string; readonly cause: string; readonly count: number }[];
}

/** A flat result. The carried columns and the fields of a JSON answer stand beside these. */
export interface ResultRow {
  readonly id: string;
  readonly status: 'succeeded' | 'failed' | 'skipped';
  readonly content: string | null;
  readonly error: string | null;
  readonly error_code: string | null;
  readonly model: string | null;
  readonly calls: number;
  readonly usd: number | null;
  readonly [column: string]: unknown;
}

export interface Batch {
  readonly summary: BatchSummary;
  /** One result per row, in order. It can be read once. */
  readonly results: AsyncIterable<ResultRow>;
}

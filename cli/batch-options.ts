import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_REPAIRS, MAX_REPAIRS } from '../core/contracts/repairs';
import type { Tolerance } from '../core/contracts/run';
import { DATASET_FORMATS, type DatasetOptions } from '../core/datasets/options';
import type { JsonObject } from '../core/json';
import type { Price } from '../core/providers/prices/rates';
import { pairs } from './options';

export interface RowFlags {
  readonly where?: string;
  readonly groupBy?: string[];
  readonly first?: number;
  readonly random?: number;
  readonly seed?: number;
  readonly var?: JsonObject;
  readonly varFile?: Record<string, string>;
  readonly fresh?: boolean;
  readonly dedupe?: boolean;
  readonly retryFailed?: boolean;
}

export interface ReadFlags extends DatasetOptions {
  readonly attachmentRoot?: string;
}

export interface DatasetFlags extends ReadFlags {
  /** False with `--no-id`. */
  readonly id?: string | false;
  readonly carry?: string[];
  readonly tolerate?: Tolerance;
  readonly allowEmpty?: boolean;
}

export interface AnswerFlags {
  readonly repairs?: number;
  readonly acceptTruncated?: boolean;
  readonly fallbackModel?: string[];
  readonly fallbackPrice?: Price[];
}

export interface SavingsFlags {
  readonly agreement?: number;
  readonly pack?: boolean;
  readonly cheaperModel?: string;
  readonly cheaperPrice?: Price;
  readonly cheaperBaseUrl?: string;
}

export interface BudgetFlags {
  readonly budgetUsd?: number;
  readonly budgetTokens?: number;
  readonly price?: Price;
  readonly maxInputTokens?: number;
}

export interface BatchApiFlags {
  readonly batchApi?: boolean;
  readonly deadline?: number;
  readonly liveTime?: number;
  readonly batchRows?: number;
  readonly batchDeployment?: string;
  readonly batchRole?: string;
  readonly batchLocation?: string;
}

export interface ExpectFlags {
  readonly expect?: Record<string, string>;
  readonly expectEquals?: string;
  readonly expectText?: string;
  readonly expectMatch?: string;
  readonly expectTool?: string;
  readonly passRate?: number;
}

export interface PaceFlags {
  readonly rpm?: number;
  readonly tpm?: number;
  readonly concurrency?: number;
  readonly timeout: number;
}

export const freshOption = (): Option => new Option('--fresh', "ask afresh, instead of reusing earlier runs' answers");
export const tickOption = (): Option =>
  new Option('--tick <time>', 'run as if scheduled for this time, such as 2027-01-31T02:00:00Z').argParser(time);

export function variableOptions(): Option[] {
  return [
    new Option('--var <name=value>', 'a value for the templates; repeatable').argParser(pairs),
    new Option('--var-file <name=file>', 'the same from a file: its text, or the data in .json or .jsonl').argParser(
      pairs,
    ),
  ];
}

export function choiceOptions(): Option[] {
  return [
    new Option('--where <condition>', "only the rows that meet a Liquid condition, such as 'stars <= 2'"),
    new Option('--group-by <columns>', 'one row for each value of these, with its members in rows').argParser(names),
    new Option('--first <rows>', 'read only this many rows').argParser(count),
    new Option('--random <rows>', 'only this many rows, chosen at random').argParser(count).conflicts('first'),
    new Option('--seed <number>', 'choose another random sample (default: 0)').argParser(seed),
  ];
}

export function readOptions(): Option[] {
  return [
    new Option('--format <format>', "the dataset's format (default: by its extension)").choices(DATASET_FORMATS),
    new Option('--sheet <name>', "a workbook's sheet, by name or number (default: the first)"),
    new Option('--encoding <name>', 'such as windows-1252 (default: utf-8)'),
    new Option('--escape <how>', 'how CSV writes a quote in a value: quote, backslash or none'),
    new Option('--records <field>', 'the field of a JSON object that holds the rows'),
    new Option('--attachment-root <folder>', "a folder that rows may attach from, besides the dataset's"),
  ];
}

export function datasetOptions(): Option[] {
  return [
    ...readOptions(),
    new Option('--id <column>', "the column that names each row (default: id, or else the row's number)"),
    new Option('--no-id', 'number the rows, even if they have an id'),
    new Option('--carry <columns>', "input columns to repeat in the results, comma-separated, or '*'").argParser(names),
    new Option('--tolerate <rows>', 'how many rows may be unreadable or fail, such as 10 or 0.5%').argParser(tolerance),
    new Option('--allow-empty', 'succeed on a dataset with no rows'),
  ];
}

export function reuseOptions(): Option[] {
  return [
    freshOption(),
    new Option('--dedupe', 'let identical requests share one answer, as they do at temperature 0'),
    new Option('--retry-failed', 'also send the rows that failed for their own reasons in two earlier runs'),
  ];
}

export function answerOptions(): Option[] {
  return [
    new Option(
      '--repairs <times>',
      `ask again this often when an answer misses its schema or tool choice (default: ${DEFAULT_REPAIRS})`,
    ).argParser(repairs),
    new Option('--accept-truncated', 'take a reply that ended at MaxTokens for an answer'),
    new Option('--fallback-model <name>', 'ask this model when there is no answer; repeatable').argParser(
      repeatable(String),
    ),
    new Option('--fallback-price <input,output>', 'dollars per million tokens, once per --fallback-model').argParser(
      repeatable(price),
    ),
  ];
}

export function savingsOptions(): Option[] {
  return [
    new Option('--agreement <share>', 'the share of rows that must get their plain answer, such as 95%').argParser(
      share,
    ),
    new Option('--pack', 'allow several rows to a call'),
    new Option('--cheaper-model <name>', 'allow this model to answer the rows of which it is sure'),
    new Option('--cheaper-price <input,output>', 'its dollars per million tokens (default: the list price)').argParser(
      price,
    ),
    new Option('--cheaper-base-url <url>', 'its server, if that is another, with the key in CHEAPER_API_KEY'),
  ];
}

export function budgetOptions(): Option[] {
  return [
    new Option('--budget-usd <dollars>', 'never spend more, over this run and its resumes').argParser(amount),
    new Option('--budget-tokens <tokens>', 'the same in tokens').argParser(count),
    new Option('--price <input,output>', 'dollars per million tokens (default: the list price)').argParser(price),
    new Option('--max-input-tokens <tokens>', 'the most that a request with an image or file can take').argParser(
      count,
    ),
  ];
}

export function batchApiOptions(): Option[] {
  const settings = [
    new Option('--deadline <time>', 'be done within this time, such as 6h, by live calls if need be').argParser(
      seconds,
    ),
    new Option(
      '--live-time <time>',
      'cancel this long before the deadline (default: a quarter, at least 15m)',
    ).argParser(seconds),
    new Option('--batch-rows <rows>', "the most rows in one batch (default: the provider's limit)").argParser(count),
    new Option('--batch-deployment <name>', "Azure's batch deployment, beside the live one"),
    new Option('--batch-role <arn>', 'the role that Bedrock works as'),
    new Option('--batch-location <s3-url>', 'the prefix where Bedrock reads and writes'),
  ];
  return [new Option('--batch-api', 'send the rows in batches: within a day, at half the live price'), ...settings];
}

export function expectOptions(): Option[] {
  return [
    new Option('--expect <field=value>', 'a field has this value, which may be a {{ column }}; repeatable').argParser(
      pairs,
    ),
    new Option('--expect-equals <text>', 'the whole answer is this text, which may be a {{ column }}'),
    new Option('--expect-text <text>', 'the answer contains this text'),
    new Option('--expect-match <pattern>', 'the answer matches this regular expression'),
    new Option('--expect-tool <name>', 'this tool was called'),
    new Option('--pass-rate <share>', 'the share of rows that must pass, such as 90% (default: all)').argParser(share),
  ];
}

export function quotaOptions(): Option[] {
  return [
    new Option('--rpm <requests>', 'requests a minute').argParser(count),
    new Option('--tpm <tokens>', 'tokens a minute').argParser(count),
  ];
}

export function paceOptions(): Option[] {
  return [
    ...quotaOptions(),
    new Option('--concurrency <calls>', 'calls at once').argParser(count),
    new Option('--timeout <seconds>', 'how long one call may take').argParser(count).default(600),
  ];
}

export function amount(text: string): number {
  if (!/^\$?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text.trim()))
    throw new InvalidArgumentError('Write a number such as 20 or 0.5.');
  return Number(text.replace('$', ''));
}

function count(text: string): number {
  const value = Number(text.replaceAll('_', ''));
  if (!Number.isSafeInteger(value) || value < 1)
    throw new InvalidArgumentError('Write a whole number from 1, with no commas.');
  return value;
}

function seed(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Write a whole number.');
}

function repairs(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_REPAIRS) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 0 to ${MAX_REPAIRS}.`);
}

export function repeatable<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

function seconds(text: string): number {
  const [, number, unit = ''] = /^(\d+\.?\d*)([smhd])$/.exec(text.trim()) ?? [];
  const value = Number(number) * ({ s: 1, m: 60, h: 3600, d: 86_400 }[unit] ?? 0);
  if (!value) throw new InvalidArgumentError('Write a time with its unit, such as 90m, 6h or 2d.');
  return value;
}

export function share(text: string): number {
  const value = text.endsWith('%') ? amount(text.slice(0, -1)) / 100 : amount(text);
  if (value > 1) throw new InvalidArgumentError('Write a share such as 90% or 0.9.');
  return value;
}

function tolerance(text: string): Tolerance {
  return /^\d+$/.test(text) ? { count: Number(text) } : { share: share(text) };
}

function price(text: string): Price {
  const [input, output, ...rest] = text.split(',').map(amount);
  if (input === undefined || output === undefined || rest.length > 0)
    throw new InvalidArgumentError('Write two prices, such as 0.15,0.6.');
  return { input, output };
}

function names(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(',').map((name) => name.trim())])].filter(Boolean);
}

function time(text: string): string {
  // A time with no zone would mean one thing here and another in Lambda.
  if (!/^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.test(text) || Number.isNaN(Date.parse(text))) {
    throw new InvalidArgumentError('Write it like 2027-01-31T02:00:00Z, with its zone.');
  }
  return new Date(text).toISOString();
}

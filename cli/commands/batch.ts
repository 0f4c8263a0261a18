import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import type { RunSpec } from '../../core/contracts/run';
import { PLACEHOLDER } from '../../core/contracts/templates';
import { sourceName } from '../../core/datasets/options';
import { endpointFromEnvironment } from '../../core/engine/local/endpoint';
import { UserError } from '../../core/errors';
import { checkExpectation } from '../../core/gates/check';
import type { ExpectationSpec } from '../../core/gates/expectations';
import type { GateSpec } from '../../core/gates/gate';
import type { JsonObject } from '../../core/json';
import { type BatchApiSpec, checkBatchApi } from '../../core/providers/endpoints/batch-api';
import { fixedModelOf } from '../../core/providers/endpoints/endpoint';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { readPropertiesFile } from '../../core/request/file';
import { fold } from '../../core/request/spelling';
import { openState } from '../../core/storage/folder-store';
import { batchRoot } from '../../core/storage/layout';
import { passes } from '../../core/storage/records/summary';
import { answerSettingsOf } from '../answer-settings';
import type {
  AnswerFlags,
  BatchApiFlags,
  BudgetFlags,
  DatasetFlags,
  ExpectFlags,
  PaceFlags,
  RowFlags,
  SavingsFlags,
} from '../batch-options';
import { openDataset, rowChoiceOf } from '../dataset';
import { endpointSettingsOf } from '../endpoint';
import type { EndpointFlags } from '../options';
import type { PrintFlags } from '../plan/options';
import { caseOfRow, JUnitFile } from '../runs/junit';
import { openInBrowser } from '../runs/open';
import { inputsOf, outputsOf, refuseOverwrites } from '../runs/overwrites';
import { copyToStdout, PIPE, saveStdin, scratchPath } from '../runs/pipes';
import { resultPaths, runHere } from '../runs/run-here';
import { summaryText } from '../runs/summary-text';
import { savingsOf } from '../savings';
import { complain, inert } from '../terminal';
import { withVariableFiles } from '../variables';

export interface BatchFlags
  extends RowFlags,
    AnswerFlags,
    SavingsFlags,
    DatasetFlags,
    BudgetFlags,
    BatchApiFlags,
    ExpectFlags,
    PaceFlags,
    EndpointFlags,
    PrintFlags {
  readonly out?: string;
  readonly plan?: boolean;
  readonly properties?: string;
  readonly prompt?: string;
  readonly state: string;
  readonly junit?: string;
  readonly open?: boolean;
}

export async function batch(path: string, given: BatchFlags): Promise<boolean> {
  const flags = withVariableFiles(given);
  const spec = batchSpec(flags);
  const isStdin = path === PIPE;
  if (isStdin && !flags.format) throw new UserError('stdin has no extension; add --format, such as --format jsonl');
  const file = isStdin ? await saveStdin() : path;
  const dataset = await openDataset(file, flags, isStdin);
  const source = sourceName(realpathSync(file), flags);
  const settings = { spec, hasDataset: true, source, fresh: flags.fresh };
  if (flags.plan) return (await import('./plan-batch')).planBatch(path, settings, dataset, flags);
  if (flags.maxUsd !== undefined || flags.markdown || flags.hidePrompts) {
    throw new UserError(
      '--max-usd, --markdown and --hide-prompts go with --plan; to limit what a run spends, use --budget-usd',
    );
  }
  if (flags.out === undefined)
    throw new UserError('The results need a file; add --out FILE or --out -, or --plan to see only the cost');
  const isStdout = flags.out === PIPE;
  if (isStdout && flags.open) throw new UserError('--open shows the report beside the results; name a file in --out');
  const out = isStdout ? scratchPath('results.flat.jsonl') : flags.out;
  refuseOverwrites(
    [['the dataset', file], ...inputsOf(flags)],
    [...resultPaths(`--out ${out}`, out), ...outputsOf(flags)],
  );
  const junit = flags.junit === undefined ? undefined : new JUnitFile(flags.junit);
  const { summary, files } = await runHere({
    settings,
    dataset,
    title: basename(source),
    store: openState(flags.state, batchRoot(spec.endpoint)),
    out,
    onRows: (rows) => junit?.add(path, rows.map(caseOfRow)),
  });
  await junit?.close();

  if (isStdout) await copyToStdout(out);
  const shown: Partial<typeof files> = isStdout ? {} : files;
  // With the results on stdout, all else goes to stderr.
  (isStdout ? console.error : console.log)(
    flags.json
      ? JSON.stringify({ ...summary, files: shown }, undefined, 2)
      : inert(summaryText(summary, { Results: shown.results, Failures: shown.failed, Report: shown.report })),
  );
  if (flags.open && files.report) await openInBrowser(files.report);
  if (!passes(summary))
    complain(
      `${summary.detail ?? summary.cause}${summary.skipped + summary.failed > 0 && !summary.toFinish ? ' Running the command again does only what is missing.' : ''}`,
    );
  return passes(summary);
}

export function batchSpec(flags: Omit<BatchFlags, 'out'>): RunSpec {
  const endpoint = endpointFromEnvironment(endpointSettingsOf(flags));
  return {
    endpoint,
    batchApi: batchApiOf(endpoint, flags),
    properties: propertiesOf(endpoint, flags),
    model: flags.model,
    variables: flags.var,
    idColumn: flags.id === false ? '' : flags.id,
    carry: flags.carry,
    gate: gateOf(flags),
    passRate: flags.passRate,
    tolerance: flags.tolerate,
    ...answerSettingsOf(flags),
    savings: savingsOf(flags),
    dedupe: flags.dedupe,
    retryFailed: flags.retryFailed,
    allowEmpty: flags.allowEmpty,
    ...rowChoiceOf(flags),
    budget: { usd: flags.budgetUsd, tokens: flags.budgetTokens },
    price: flags.price,
    maxInputTokens: flags.maxInputTokens,
    lanes: 1,
    limits: { requestsPerMinute: flags.rpm, tokensPerMinute: flags.tpm, concurrency: flags.concurrency },
    timeoutSeconds: flags.timeout,
  };
}

function propertiesOf(endpoint: EndpointSpec, { properties: file, prompt, model }: BatchFlags): JsonObject | undefined {
  const properties = file === undefined ? undefined : readPropertiesFile(file);
  if (prompt === undefined) return properties;
  if (!properties && !model && !fixedModelOf(endpoint)) throw new UserError('--prompt needs a model; add --model NAME');
  const key = Object.keys(properties ?? {}).find((name) => fold(name) === 'messages') ?? 'Messages';
  return { ...properties, [key]: [...[properties?.[key] ?? []].flat(), { role: 'user', content: prompt }] };
}

function batchApiOf(endpoint: EndpointSpec, flags: BatchApiFlags): BatchApiSpec | undefined {
  const spec: BatchApiSpec = {
    deadlineSeconds: flags.deadline,
    liveSeconds: flags.liveTime,
    maxRows: flags.batchRows,
    deployment: flags.batchDeployment,
    serviceRole: flags.batchRole,
    location: flags.batchLocation,
  };
  if (!flags.batchApi) {
    if (!Object.values(spec).some(Boolean)) return undefined;
    throw new UserError('--deadline, --live-time and the --batch-… flags apply to a Batch API; add --batch-api');
  }
  checkBatchApi(endpoint, spec);
  return spec;
}

export function gateOf({
  expect = {},
  expectEquals,
  expectText,
  expectMatch,
  expectTool,
  passRate,
}: ExpectFlags): GateSpec | undefined {
  const expectations: ExpectationSpec[] = Object.entries(expect).map(([field, value]) => ({
    kind: 'oneOf',
    field,
    values: [value],
  }));
  if (expectEquals !== undefined) expectations.push({ kind: 'equals', text: expectEquals });
  if (expectText !== undefined) expectations.push({ kind: 'contains', text: expectText });
  if (expectMatch !== undefined) expectations.push({ kind: 'matches', text: expectMatch });
  if (expectTool !== undefined) expectations.push({ kind: 'calledTool', tool: expectTool });
  for (const expectation of expectations) checkExpectation(expectation, PLACEHOLDER);
  if (expectations.length > 0) return { expectations, isWaivable: false };
  if (passRate !== undefined) throw new UserError('--pass-rate needs something to pass; add --expect');
  return undefined;
}

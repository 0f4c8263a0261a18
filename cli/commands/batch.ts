import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import type { RunSpec } from '../../core/contracts/run';
import { PLACEHOLDER } from '../../core/contracts/templates';
import { localDataset } from '../../core/datasets/local';
import { endpointFromEnvironment } from '../../core/engine/local/endpoint';
import { UserError } from '../../core/errors';
import { checkExpectation } from '../../core/gates/check';
import type { ExpectationSpec } from '../../core/gates/expectations';
import type { GateSpec } from '../../core/gates/gate';
import { type BatchApiSpec, checkBatchApi } from '../../core/providers/endpoints/batch-api';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { readPropertiesFile } from '../../core/request/file';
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
} from '../batch-options';
import { endpointSettingsOf } from '../endpoint';
import type { EndpointFlags } from '../options';
import type { PrintFlags } from '../plan/options';
import { caseOfRow, JUnitFile } from '../runs/junit';
import { openInBrowser } from '../runs/open';
import { inputsOf, outputsOf, refuseOverwrites } from '../runs/overwrites';
import { resultPaths, runHere } from '../runs/run-here';
import { summaryText } from '../runs/summary-text';
import { complain, inert, printJson } from '../terminal';

export interface BatchFlags
  extends RowFlags,
    AnswerFlags,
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
  readonly state: string;
  readonly junit?: string;
  readonly open?: boolean;
}

export async function batch(path: string, flags: BatchFlags): Promise<boolean> {
  const spec = batchSpec(flags);
  const dataset = { ...(await localDataset(path)), format: flags.format };
  const source = realpathSync(path);
  const settings = { spec, hasDataset: true, source, fresh: flags.fresh };
  if (flags.plan) return (await import('./plan-batch')).planBatch(path, settings, dataset, flags);
  if (flags.maxUsd !== undefined || flags.markdown || flags.hidePrompts) {
    throw new UserError(
      '--max-usd, --markdown and --hide-prompts go with --plan; to limit what a run spends, use --budget-usd',
    );
  }
  if (flags.out === undefined)
    throw new UserError('The results need a file; add --out, or --plan to see only the cost');
  refuseOverwrites(
    [['the dataset', path], ...inputsOf(flags)],
    [...resultPaths(`--out ${flags.out}`, flags.out), ...outputsOf(flags)],
  );
  const junit = flags.junit === undefined ? undefined : new JUnitFile(flags.junit);
  const { summary, files } = await runHere({
    settings,
    dataset,
    title: basename(source),
    store: openState(flags.state, batchRoot(spec.endpoint)),
    out: flags.out,
    onRows: (rows) => junit?.add(path, rows.map(caseOfRow)),
  });
  await junit?.close();

  if (flags.json) printJson({ ...summary, files });
  else
    console.log(inert(summaryText(summary, { Results: files.results, Failures: files.failed, Report: files.report })));
  if (flags.open && files.report) await openInBrowser(files.report);
  if (!passes(summary))
    complain(
      `${summary.detail ?? summary.cause}${summary.skipped + summary.failed > 0 ? ' Running the command again does only what is missing.' : ''}`,
    );
  return passes(summary);
}

export function batchSpec(flags: Omit<BatchFlags, 'out'>): RunSpec {
  const endpoint = endpointFromEnvironment(endpointSettingsOf(flags));
  return {
    endpoint,
    batchApi: batchApiOf(endpoint, flags),
    properties: flags.properties === undefined ? undefined : readPropertiesFile(flags.properties),
    model: flags.model,
    variables: flags.var,
    idColumn: flags.id,
    carry: flags.carry,
    gate: gateOf(flags),
    passRate: flags.passRate,
    tolerance: flags.tolerate,
    ...answerSettingsOf(flags),
    dedupe: flags.dedupe,
    retryFailed: flags.retryFailed,
    allowEmpty: flags.allowEmpty,
    firstRows: flags.first,
    budget: { usd: flags.budgetUsd, tokens: flags.budgetTokens },
    price: flags.price,
    maxInputTokens: flags.maxInputTokens,
    lanes: 1,
    limits: { requestsPerMinute: flags.rpm, tokensPerMinute: flags.tpm, concurrency: flags.concurrency },
    timeoutSeconds: flags.timeout,
  };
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

function gateOf({ expect = {}, expectText, expectMatch, expectTool, passRate }: ExpectFlags): GateSpec | undefined {
  const expectations: ExpectationSpec[] = Object.entries(expect).map(([field, value]) => ({
    kind: 'oneOf',
    field,
    values: [value],
  }));
  if (expectText !== undefined) expectations.push({ kind: 'contains', text: expectText });
  if (expectMatch !== undefined) expectations.push({ kind: 'matches', text: expectMatch });
  if (expectTool !== undefined) expectations.push({ kind: 'calledTool', tool: expectTool });
  for (const expectation of expectations) checkExpectation(expectation, PLACEHOLDER);
  if (expectations.length > 0) return { expectations, isWaivable: false };
  if (passRate !== undefined) throw new UserError('--pass-rate needs something to pass; add --expect');
  return undefined;
}

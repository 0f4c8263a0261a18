import { join } from 'node:path';
import type { JobEntry } from '../../core/contracts/assembly';
import type { JobSpec } from '../../core/contracts/job';
import type { RunSpec } from '../../core/contracts/run';
import type { Dataset } from '../../core/datasets/dataset';
import { requestMaker } from '../../core/engine/prepare/requests';
import { preparedRows } from '../../core/engine/prepare/rows';
import { UserError } from '../../core/errors';
import { dollars } from '../../core/providers/prices/spend';
import { type Answer, readAnswer } from '../../core/providers/replies/answer';
import { choiceAsText } from '../../core/providers/replies/fields';
import { sampleCompletion } from '../../core/providers/replies/sample';
import type { RowResult } from '../../core/results/columns';
import { openState } from '../../core/storage/folder-store';
import { jobRoot } from '../../core/storage/layout';
import { passes } from '../../core/storage/records/summary';
import { writeStandIn } from '../app/chain';
import { loadJob } from '../app/jobs';
import { caseOfRow } from '../runs/junit';
import { openInBrowser } from '../runs/open';
import { runHere } from '../runs/run-here';
import { labelled, summaryText } from '../runs/summary-text';
import type { EntryReport, RunContext } from './run-context';

export function resultsOf({ name, resultFormat }: JobSpec, state: string): string {
  return join(state, jobRoot(name), `results.${resultFormat.replace('flat', 'flat.jsonl').replace('openai', 'jsonl')}`);
}

/** Runs a job here, with its own budget. It delivers nothing, and leaves the deployed job's files alone. */
export async function runJobEntry(entry: JobEntry, context: RunContext): Promise<EntryReport> {
  const { values, flags, junit, results } = context;
  const { job, settings, dataset } = await loadJob(entry, values, flags, results);
  if (flags.sample) {
    const { rows, report } = await sampled(settings.spec, dataset);
    results?.set(jobRoot(job.name), { path: await writeStandIn(settings.spec, job.resultFormat, rows), run: 'sample' });
    return report;
  }

  let answer: Answer | undefined;
  const { summary, files } = await runHere({
    settings,
    dataset,
    title: entry.path,
    store: openState(flags.state, jobRoot(job.name)),
    out: resultsOf(job, flags.state),
    async onRows(rows) {
      if (!dataset && rows[0]?.reply) answer = readAnswer(JSON.parse(rows[0].reply));
      await junit?.add(entry.path, rows.map(caseOfRow));
    },
  });
  results?.set(jobRoot(job.name), { path: files.results, run: summary.run });
  if (flags.open && files.report) await openInBrowser(files.report);
  return {
    json: { ...answer, ...summary, files },
    note: [`job ${summary.status}`, summary.excuse].filter(Boolean).join(', '),
    text: answer
      ? `${choiceAsText(answer)}\n\n${labelled({ Cost: summary.usd === undefined ? undefined : dollars(summary.usd), Report: files.report })}`
      : summaryText(summary, { Results: files.results, Failures: files.failed, Report: files.report }),
    error: passes(summary) ? undefined : (summary.detail ?? summary.cause),
  };
}

async function sampled(
  spec: RunSpec,
  dataset: Dataset | undefined,
): Promise<{ rows: RowResult[]; report: EntryReport }> {
  // An earlier job's sample is no answer that `where` could judge.
  const first = { ...spec, firstRows: 1, where: spec.sources?.rows ? undefined : spec.where };
  for await (const [row] of preparedRows(first, requestMaker(spec), dataset)) {
    if (!row?.rendered) throw new UserError(String(row?.facts.error));
    const completion = sampleCompletion(row.rendered.request);
    const answer = readAnswer(completion);
    const { id, carried } = row.facts;
    return {
      rows: [{ id, carried, status: 'succeeded', reply: JSON.stringify(completion), calls: 0 }],
      report: {
        json: { ...answer, sample: true },
        note: `sample${dataset ? ' for the first row' : ''}, not a real answer`,
        text: choiceAsText(answer),
      },
    };
  }
  return { rows: [], report: { json: { sample: true }, note: 'sample', text: 'The dataset has no rows.' } };
}

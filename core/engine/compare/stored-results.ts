import type { SavingsSpec } from '../../contracts/answer-settings';
import type { Dataset } from '../../datasets/dataset';
import { UserError } from '../../errors';
import { addAnswer, type CollectedRow } from '../../results/row-results';
import { Catalog } from '../../storage/catalog';
import { ledgerKeys } from '../../storage/ledger-key';
import type { AnswerLine, RowFacts } from '../../storage/lines';
import { newPreparedRun, type PreparedRun } from '../../storage/records/prepared';
import type { Store } from '../../storage/store';
import { sharesAnswers } from '../prepare/check-rows';
import { KeyIndex, NO_REQUEST } from '../prepare/key-index';
import { requestMaker } from '../prepare/requests';
import { preparedRows, rowRequests } from '../prepare/rows';
import { Search } from '../prepare/search';
import { findEarlierWork } from '../run/resume';
import type { RunSettings } from '../run/run';

/** A store, and the savings under which its answers were got. */
export interface StoredAnswers {
  readonly store: Store;
  readonly savings?: SavingsSpec;
}

/** The results that a run would have from a store's answers alone, with every other row skipped. It only reads. */
export async function storedResults(
  settings: RunSettings,
  dataset: Dataset | undefined,
  { store, savings }: StoredAnswers,
): Promise<CollectedRow[]> {
  const { spec } = settings;
  const maker = requestMaker(spec);
  const keyOf = ledgerKeys(spec.endpoint, spec.revision);
  const { reuse } = await findEarlierWork(store, settings);
  const prepared: PreparedRun = { ...newPreparedRun({ ...spec, savings }), shared: maker.shared, reuse };
  const index = new KeyIndex();
  const rows: { facts: RowFacts; mayShare: boolean }[] = [];
  for await (const batch of preparedRows(spec, maker, dataset)) {
    for (const { facts, rendered } of batch) {
      index.addHash(rendered ? keyOf(rendered.request) : NO_REQUEST);
      rows.push({ facts, mayShare: rendered !== undefined && sharesAnswers(spec, rendered.request) });
    }
  }

  const results = rows.map(
    ({ facts }): CollectedRow => ({
      id: facts.id,
      carried: facts.carried,
      status: 'skipped',
      calls: 0,
      implausibleUsage: 0,
      cachedTokens: 0,
      bytes: 0,
    }),
  );
  const give = (row: number, answer: AnswerLine, from: CollectedRow['from']): void => {
    const result = Object.assign(results[row] as CollectedRow, { from });
    addAnswer(result, answer, prepared, rows[row]?.facts as RowFacts, []);
  };
  const search = new Search(store, prepared, index, () => rowRequests(spec, dataset), new Uint8Array(rows.length));
  for await (const { answers } of search.run(reuse, await Catalog.open(store))) {
    for (const { row, answer } of answers) {
      give(row, answer, 'earlier run');
      for (const repeat of rows[row]?.mayShare ? index.repeatsOf(row) : [])
        if (results[repeat]?.status === 'skipped') give(repeat, answer, 'duplicate');
    }
  }
  if (results.some(({ answer }) => answer)) return results;
  throw new UserError(
    'The deployed job has an answer for none of these rows; run it first, or compare without --deployed',
  );
}

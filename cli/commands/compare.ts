import { basename, join } from 'node:path';
import { compare } from '../../core/engine/compare/compare';
import type { Comparison } from '../../core/results/comparison/comparison';
import { comparisonPage } from '../../core/results/comparison/page';
import { shareText } from '../../core/results/comparison/table';
import { openState } from '../../core/storage/folder-store';
import { comparisonMarkdown, comparisonText } from '../compare/print';
import { withInterrupts } from '../runs/interrupts';
import { openInBrowser } from '../runs/open';
import { inputsOf, outputsOf, refuseOverwrites } from '../runs/overwrites';
import { scratchPath } from '../runs/pipes';
import { Progress } from '../runs/progress';
import { checkWritable, placeOf } from '../runs/run-here';
import { readSecretHere } from '../secrets';
import { complain, inert, printJson } from '../terminal';
import { withVariableFiles } from '../variables';
import { type CompareFlags, variantsOf } from './compare-variants';

export async function compareCommand(subject: string, given: CompareFlags): Promise<boolean> {
  const flags = withVariableFiles(given);
  const { variants, dataset, root } = await variantsOf(subject, flags);
  const page = flags.out ?? join(flags.state, 'comparison.html');
  const inputs = (flags.properties ?? [undefined]).flatMap((properties) => inputsOf({ ...flags, properties }));
  refuseOverwrites(
    [['the dataset', flags.dataset ?? subject], ...inputs],
    [[`--out ${page}`, page], ...outputsOf(flags)],
  );
  const store = openState(flags.state, root);
  checkWritable(page);

  let progress = new Progress();
  const unused = { results: placeOf(scratchPath('results')), failed: placeOf(scratchPath('failed')) };
  const result = await withInterrupts(
    (message) => progress.say(message),
    (interrupts) =>
      compare(
        {
          variants,
          dataset,
          fields: flags.field,
          price: flags.price,
          onVariant(name) {
            progress.say(`Running ${inert(name)}`);
            progress = new Progress();
          },
        },
        {
          ...interrupts,
          store,
          readSecret: readSecretHere,
          output: { format: 'flat', part: async () => unused },
          onWait: () => progress.say(`Waiting for another run that is using ${store.address('')}`),
          // Variants share a budget, which is no unfinished run to speak of.
          onEvent: (event) => event.kind !== 'prepared' && progress.showEvent(event, false),
        },
      ),
  ).finally(() => progress.clear());

  const { comparison, differing, differingCount, incomplete } = result;
  await placeOf(page).store.write(
    basename(page),
    comparisonPage(basename(subject), comparison, differing, differingCount),
  );
  const failures = incomplete ? [incomplete] : shortfalls(comparison, flags.minAgreement);
  const showsFields = flags.field !== undefined;
  if (flags.json) printJson({ ...comparison, differingRows: differingCount, page, error: failures[0] });
  else
    console.log(
      flags.markdown ? comparisonMarkdown(result, showsFields, failures) : comparisonText(result, showsFields, page),
    );
  for (const failure of failures) complain(failure);
  if (flags.open) await openInBrowser(page);
  return failures.length === 0;
}

function shortfalls({ variants }: Comparison, minimum: number | undefined): string[] {
  if (minimum === undefined) return [];
  return variants
    .slice(1)
    .filter(({ agreement }) => agreement === null || agreement < minimum - 1e-9)
    .map(({ name, agreement }) =>
      agreement === null
        ? `${name} cannot be held to --min-agreement, as the baseline answered no row`
        : `${name} agrees on ${shareText(agreement)} of the rows, which is under --min-agreement ${shareText(minimum)}`,
    );
}

// What `batch` pays at an agreement of 95% on the graded endpoint, as shares of the plain run: the median of five.
// Usage: node bench/savings.mjs [PROFILE...]
import { grade, HAS_DATA } from './graded-endpoint.mjs';
import { median, print, TINY } from './measure.mjs';

const PACK = ['--agreement', '95%', '--pack'];
const BOTH = [...PACK, '--cheaper-model', 'gpt-4o-mini'];
const PROFILES = {
  default: [{}, BOTH],
  pack: [{}, PACK],
  large: [{ rows: 100_000 }, BOTH],
  drift: [{ drift: 0.02 }, BOTH],
  'no-logprobs': [{ logprobs: false }, BOTH],
  bluff: [{ bluff: 0.5, drift: 0.02 }, BOTH],
  small: [{ rows: 600 }, BOTH],
  metered: [{ tpm: 6_000_000 }, PACK],
};
/** These are also run plainly, for their memory and their pace. */
const BESIDE_PLAIN = ['large', 'metered'];
const wanted = process.argv.slice(2);

for (const profile of wanted.length > 0 ? wanted : TINY ? ['default'] : Object.keys(PROFILES)) {
  const [options, flags] = PROFILES[profile];
  const runs = [];
  for (let seed = 1; seed <= (TINY ? 1 : 5); seed++)
    runs.push(await grade({ ...options, seed, ...(TINY && { rows: 1500 }) }, flags));
  const typical = (figure) => median(runs.map((run) => run[figure]));
  const plain = BESIDE_PLAIN.includes(profile) && (await grade(options, []));
  const ofPlain = (figure) => typical(figure) / plain[figure];
  print({
    profile,
    data: HAS_DATA ? 'Banking77' : 'made up',
    ...Object.fromEntries(['bill', 'requests', 'tokens'].map((figure) => [figure, typical(figure)])),
    bills: runs.map(({ bill }) => bill),
    lowestAgreement: Math.min(...runs.map(({ agreement }) => agreement)),
    ways: runs.map(
      ({ savings: { way, sampled } }) =>
        `${way ? `${way.cheaper?.size ?? '-'}/${way.size}` : 'plain'} after ${sampled}`,
    ),
    ...(plain && { rowsPerMinute: ofPlain('rowsPerMinute'), cpu: ofPlain('cpuMs'), memory: ofPlain('memoryMb') }),
  });
}

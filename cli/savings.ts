import type { SavingsSpec } from '../core/contracts/answer-settings';
import { type Estimate, isKnown } from '../core/engine/estimate/estimate';
import { endpointFromEnvironment } from '../core/engine/local/endpoint';
import { UserError } from '../core/errors';
import type { EndpointSpec } from '../core/providers/endpoints/spec';
import { dollars } from '../core/providers/prices/spend';
import type { SavingsFlags } from './batch-options';
import { number } from './terminal';

const CHEAPER_KEY = 'CHEAPER_API_KEY';

export function savingsOf(flags: SavingsFlags): SavingsSpec | undefined {
  const { agreement, pack, cheaperModel: model, cheaperPrice: price, cheaperBaseUrl: baseUrl } = flags;
  if (!model && (model === '' || price || baseUrl))
    throw new UserError('The cheaper model has no name; add --cheaper-model NAME');
  if (agreement === undefined) {
    if (!pack && !model) return undefined;
    throw new UserError(
      '--pack and --cheaper-model may change some answers; say how many must stay the same, such as --agreement 95%',
    );
  }
  return {
    agreement,
    pack,
    cheaper: model ? { model, price, endpoint: baseUrl ? endpointAt(baseUrl) : undefined } : undefined,
  };
}

export function savingsText({ lowUsd, highUsd, fewestRows }: NonNullable<Estimate['savings']>): string {
  if (lowUsd === highUsd) return `none, as they need ${number(fewestRows)} rows to buy, and a way that costs less`;
  if (!isKnown(lowUsd)) return 'unknown without a price';
  return `the bill is likely between ${dollars(lowUsd)} and ${dollars(highUsd)}, by what a sample of the rows proves`;
}

/** The first endpoint's key must not go to another host. */
function endpointAt(baseUrl: string): EndpointSpec {
  const apiKey = process.env[CHEAPER_KEY] ? { variable: CHEAPER_KEY } : undefined;
  return endpointFromEnvironment({
    baseUrl,
    apiKey,
    nameOf: (setting) => (setting === 'apiKey' ? CHEAPER_KEY : '--cheaper-base-url'),
  });
}

import type { SavingsSpec } from '../core/contracts/answer-settings';
import { endpointFromEnvironment } from '../core/engine/local/endpoint';
import { UserError } from '../core/errors';
import type { EndpointSpec } from '../core/providers/endpoints/spec';
import type { SavingsFlags } from './batch-options';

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

/** The first endpoint's key must not go to another host. */
function endpointAt(baseUrl: string): EndpointSpec {
  const apiKey = process.env[CHEAPER_KEY] ? { variable: CHEAPER_KEY } : undefined;
  return endpointFromEnvironment({
    baseUrl,
    apiKey,
    nameOf: (setting) => (setting === 'apiKey' ? CHEAPER_KEY : '--cheaper-base-url'),
  });
}

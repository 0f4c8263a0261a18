import type { Price } from '../../core/providers/prices/rates';
import type { ModelPrice } from '../budget';
import { numberInRange } from './validation';

export function priceSpecOf(price: ModelPrice, name = 'price'): Price {
  return {
    input: numberInRange(`${name}.inputPerMillion`, price.inputPerMillion, 0),
    output: numberInRange(`${name}.outputPerMillion`, price.outputPerMillion, 0),
    cacheRead: numberInRange(`${name}.cachedInputPerMillion`, price.cachedInputPerMillion, 0),
    perRequest: numberInRange(`${name}.perRequest`, price.perRequest, 0),
  };
}

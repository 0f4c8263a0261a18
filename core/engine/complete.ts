import * as z from 'zod';
import { checkRequest } from '../providers/endpoints/check-request';
import { priceOf } from '../providers/prices/lookup';
import type { Bill } from '../providers/prices/spend';
import { readAnswer } from '../providers/replies/answer';
import { jsonOf } from '../providers/replies/fields';
import type { CompleteOptions, Completion } from './api';
import { ask } from './executor/ask';
import { addToBill, quoter } from './executor/charges';
import { callOptions, connect, parseOptions, withCode } from './options';
import { askOnce, callOf } from './tasks/task';

const completeOptions = callOptions.extend({ timeoutSeconds: z.number().positive().max(86_400).default(600) });

/** Asks a model once, with retries, and checks its answer. Nothing is stored. It throws a UserError where there is no answer. */
export async function complete(options: CompleteOptions): Promise<Completion> {
  const { properties, signal, timeoutSeconds, ...given } = parseOptions(completeOptions, options);
  const { endpoint, readSecret } = connect(given.endpoint);
  const { request } = withCode('invalid_properties', () => checkRequest(endpoint, properties));
  let bill: Bill | undefined;
  const { completion } = await ask(
    askOnce(callOf(request)),
    {
      endpoint,
      deadline: Date.now() + timeoutSeconds * 1000,
      quote: quoter(() => priceOf({ endpoint }, request)),
      onTry({ charge }) {
        bill = addToBill(bill, charge);
      },
    },
    { readSecret, stop: signal, abandon: signal },
  );
  const answer = readAnswer(completion);
  return { ...answer, json: jsonOf(answer), usd: bill?.usd };
}

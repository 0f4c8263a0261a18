import * as z from 'zod';
import { checkFallback } from '../contracts/answer-settings';
import { checkRequest } from '../providers/endpoints/check-request';
import { addBills, type Bill } from '../providers/prices/spend';
import { readAnswer } from '../providers/replies/answer';
import { jsonOf } from '../providers/replies/fields';
import type { CompleteOptions, CompleteResult } from './api';
import { ask } from './executor/ask';
import { answeringSpecOf, callOptions, parseOptions, withCode } from './options';

const completeOptions = callOptions.extend({ timeoutSeconds: z.number().positive().max(86_400).default(600) });

/** Asks a model once, with retries, and checks its answer. Nothing is stored. It throws a UserError where there is no answer. */
export async function complete(options: CompleteOptions): Promise<CompleteResult> {
  const { properties, signal, timeoutSeconds, ...given } = parseOptions(completeOptions, options);
  const { spec, readSecret } = answeringSpecOf(given);
  const { request } = withCode('invalid_properties', () => checkRequest(spec.endpoint, properties));
  for (const fallback of spec.fallbacks ?? [])
    withCode('invalid_options', () => checkFallback(spec.endpoint, fallback, request));
  let total: Bill | undefined;
  const onBill = (bill: Bill): void => {
    total = addBills(total, bill);
  };
  const deadline = Date.now() + timeoutSeconds * 1000;
  const { reply, origin } = await ask(
    request,
    { spec, deadline, onBill },
    { readSecret, stop: signal, abandon: signal },
  );
  const answer = readAnswer(reply);
  return { ...answer, json: jsonOf(answer), fallback: origin?.fallback?.model, usd: total?.usd };
}

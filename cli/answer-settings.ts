import type { AnswerSettings } from '../core/contracts/answer-settings';
import { UserError } from '../core/errors';
import type { AnswerFlags } from './batch-options';

/** The declared settings, with those that the flags give in their place. */
export function answerSettingsOf(flags: AnswerFlags, declared: AnswerSettings = {}): AnswerSettings {
  const {
    repairs = declared.repairs,
    acceptTruncated = declared.acceptTruncated,
    fallbackModel,
    fallbackPrice,
  } = flags;
  if (fallbackModel?.includes('')) throw new UserError("--fallback-model is empty; give a model's name");
  if (fallbackPrice && fallbackPrice.length !== fallbackModel?.length)
    throw new UserError('Give one --fallback-price for each --fallback-model, in the same order');
  const fallbacks = fallbackModel?.map((model, index) => ({ model, price: fallbackPrice?.[index] }));
  return { repairs, acceptTruncated, fallbacks: fallbacks ?? declared.fallbacks };
}

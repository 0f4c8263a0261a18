import type { AnswerSettings } from '../../contracts/answer-settings';
import { DEFAULT_REPAIRS } from '../../contracts/repairs';
import type { Decoded } from '../../providers/protocols/protocol';
import { endedAtCap } from '../../providers/replies/check-answer';
import { type AnsweringSpec, type Origin, otherModelOf } from '../../storage/origin';
import { withFallbacks } from './fallback';
import { withRepairs } from './repair';
import type { Call, Task } from './task';

/** The task that gets one request its answer, in every way that the settings allow. */
export function answerTask(call: Call, { repairs = DEFAULT_REPAIRS, fallbacks }: AnswerSettings): Task {
  const ask = (each: Call): Task => withRepairs(each, repairs);
  return fallbacks?.length ? withFallbacks(call, fallbacks, ask) : ask(call);
}

/** How the answer to a task's last call was got. Undefined where it is simply the answer to the user's request. */
export function originOf(spec: AnsweringSpec, call: Call, { completion }: Decoded, rows = 1): Origin | undefined {
  const { endpoint, savings } = spec;
  const { fallback, repair, isCheaper } = call;
  const from = fallback === undefined ? undefined : spec.fallbacks?.[fallback];
  const isTruncated = (spec.acceptTruncated && completion.choices.some(endedAtCap)) || undefined;
  const cheaper = isCheaper && savings?.cheaper && otherModelOf(endpoint, savings.cheaper);
  const pack = rows > 1 ? rows : undefined;
  const saving = savings && (cheaper || pack) ? { agreement: savings.agreement, pack, cheaper } : undefined;
  if (!from && !repair && !isTruncated && !saving) return undefined;
  return { fallback: from && otherModelOf(endpoint, from), repairs: repair, isTruncated, saving };
}

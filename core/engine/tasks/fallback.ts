import type { FallbackSpec } from '../../contracts/answer-settings';
import type { Outcome } from '../../providers/client';
import { isRowsOwn } from '../../providers/replies/failures';
import type { Call, Task } from './task';

/** Asks each model in turn, by `ask`, until one answers. What a guardrail or a content filter blocks goes no further. */
export function* withFallbacks(call: Call, fallbacks: readonly FallbackSpec[], ask: (call: Call) => Task): Task {
  const first = yield* ask({ ...call, hasFallback: true });
  let last = first;
  // A row is not to blame unless every model failed it for its own reasons.
  let code = first.failure && !isRowsOwn(first.failure) ? first.failure.code : undefined;
  let isBlocked = isBlock(first);
  for (const [fallback, { model }] of fallbacks.entries()) {
    if (!last.failure || isBlocked) break;
    const hasFallback = fallback < fallbacks.length - 1;
    last = yield* ask({ request: { ...call.request, model }, bytes: call.bytes + model.length, fallback, hasFallback });
    if (!last.failure) break;
    isBlocked = isBlock(last);
    const summary = `${first.failure?.summary}. The fallback ${model} failed too: ${last.failure.summary}`;
    if (!isRowsOwn(last.failure)) code = last.failure.code;
    last = {
      ...last,
      failure: { ...last.failure, code: code ?? last.failure.code, summary },
      reply: last.reply ?? first.reply,
    };
  }
  return last;
}

function isBlock({ failure }: Outcome): boolean {
  return failure?.isGuardrailBlock === true || failure?.code === 'prompt_filtered';
}

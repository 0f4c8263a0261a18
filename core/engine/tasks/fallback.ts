import type { FallbackSpec } from '../../contracts/answer-settings';
import type { Call, Task } from './task';

/** Asks each model in turn, by `ask`, until one answers. What a guardrail or a content filter blocks goes no further. */
export function* withFallbacks(call: Call, fallbacks: readonly FallbackSpec[], ask: (call: Call) => Task): Task {
  const first = yield* ask({ ...call, hasFallback: true });
  let last = first;
  for (const [fallback, { model }] of fallbacks.entries()) {
    if (!last.failure || last.failure.isGuardrailBlock || last.failure.code === 'prompt_filtered') break;
    const hasFallback = fallback < fallbacks.length - 1;
    last = yield* ask({ request: { ...call.request, model }, bytes: call.bytes + model.length, fallback, hasFallback });
    if (!last.failure) break;
    const summary = `${first.failure?.summary}. The fallback ${model} failed too: ${last.failure.summary}`;
    last = { ...last, failure: { ...last.failure, summary }, reply: last.reply ?? first.reply };
  }
  return last;
}

import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../errors';
import type { SecretReader } from '../../providers/auth/ports';
import { ModelClient } from '../../providers/client';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import type { Decoded } from '../../providers/protocols/protocol';
import type { Usage } from '../../providers/replies/answer';
import { FAILURE_KINDS, NoAnswerError } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import { backoffMs } from './retry-policy';

/** Gets one answer by `deadline` (epoch milliseconds), trying again after failures that pass. */
export async function ask(
  endpoint: EndpointSpec,
  request: ChatRequest,
  { readSecret, deadline }: { readSecret: SecretReader; deadline: number },
  onUsage: (usage: Usage) => void,
): Promise<Decoded> {
  const timeoutMs = Math.max(1, Math.ceil(deadline - Date.now()));
  const client = new ModelClient(endpoint, { readSecret, timeoutMs });
  const cutOff = setTimeout(() => client.close(), timeoutMs);
  try {
    for (let tries = 1, failures = 0; ; tries++) {
      const { answer, failure, usage } = await client.call(request).catch(asNoAnswer);
      if (usage) onUsage(usage);
      if (answer) return answer;
      if (FAILURE_KINDS[failure.code].tries > 1 && Date.now() >= deadline - 10) {
        const summary = `No answer within ${Math.ceil(timeoutMs / 1000)} s; raise timeout or lower MaxTokens`;
        throw new NoAnswerError({ code: 'timed_out', summary });
      }
      if (failure.code !== 'throttled') failures++;
      if (failures >= FAILURE_KINDS[failure.code].tries) throw new NoAnswerError(failure);
      const wait = backoffMs(failure, tries);
      if (Date.now() + wait >= deadline) {
        const summary = `${failure.summary}. The next try, in ${Math.ceil(wait / 1000)} s, would be past the timeout`;
        throw new NoAnswerError({ ...failure, summary });
      }
      await sleep(wait);
    }
  } finally {
    clearTimeout(cutOff);
    await client.close();
  }
}

/** A secret that cannot be read is a lack of an answer like any other, which a gate may excuse. */
function asNoAnswer(error: unknown): never {
  throw error instanceof UserError ? new NoAnswerError({ code: 'unauthorized', summary: error.message }) : error;
}

import { fillText } from '../../contracts/variables';
import { summaryOf, UserError } from '../../errors';
import type { Cause } from '../../gates/gate';
import type { JsonObject } from '../../json';
import type { Answer } from '../../providers/replies/answer';
import { asText, choiceAsText, fieldAt, jsonOf } from '../../providers/replies/fields';
import type { JobRun } from '../../storage/job-files';
import type { RunRequest } from '../../storage/records/job';
import { howToResume } from './job-run';
import type { JobPorts } from './ports';

/** Sends the answer of a job with no dataset where it is wanted. Returns why not, if it was refused. */
export async function deliverAll(
  { store, keys }: JobRun,
  request: RunRequest,
  answer: Answer,
  variables: JsonObject | undefined,
  ports: JobPorts,
): Promise<Cause | undefined> {
  try {
    for (const [index, delivery] of request.job.deliveries.entries()) {
      // A retry or a resume must not send again what has arrived.
      const marker = keys.marker(`delivered-${index}`);
      if (await store.read(marker)) continue;
      const value = delivery.field === undefined ? choiceAsText(answer) : fieldAt(jsonOf(answer), delivery.field);
      if (value === undefined)
        throw new UserError(`The answer has no field ${delivery.field} to deliver; require it in a schema`);
      const subject = delivery.kind === 'topic' ? fillText(delivery.subject ?? '', 'subject', variables ?? {}) : '';
      const target = delivery.kind === 'topic' ? delivery.arn : delivery.name;
      const refusal = await ports.deliver(delivery, asText(value), subject);
      if (refusal) {
        const cause = `The answer is kept, but ${target} refused it (${refusal.name}); check its size and the target's policy, then ${howToResume(request)}`;
        return { cause, detail: `${cause}. ${refusal.message}` };
      }
      await store.write(marker, target);
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { cause: summaryOf(error), detail: error.message };
  }
}

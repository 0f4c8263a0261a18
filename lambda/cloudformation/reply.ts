import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import pRetry from 'p-retry';
import { escapeNonAscii } from '../../core/json';
import { Transport } from '../../core/providers/http/transport';

export const MAX_REPLY_BYTES = 4096;
const RETRIES = { retries: 5, minTimeout: 100, randomize: true };
const TRY_TIMEOUT_MS = 4000;

export type Attributes = Record<string, string>;

/** The answer to one CloudFormation event. */
export class Reply {
  public constructor(private readonly event: CloudFormationCustomResourceEvent<unknown>) {}

  public success(attributes: Attributes = {}, noEcho?: boolean): string {
    return this.body({ Status: 'SUCCESS', Data: attributes, NoEcho: noEcho });
  }

  /** A new id makes CloudFormation send a Delete for the old one, which does nothing. */
  public successAs(PhysicalResourceId: string): string {
    return this.body({ Status: 'SUCCESS', Data: {}, PhysicalResourceId });
  }

  /** `advice` survives whole, however long the reason. */
  public failure(reason: string, advice = ''): string {
    const body = (text: string): string => this.body({ Status: 'FAILED', Reason: `${text}${advice}` });
    const ascii = escapeNonAscii(reason);
    return longestFit(ascii, (kept) => body(kept === ascii ? kept : `${kept}... (cut)`)) ?? body('');
  }

  /** A lost reply would hang the stack. Errors leave the URL out, as whoever holds it can forge a reply. */
  public async send(body: string): Promise<void> {
    const { origin, pathname, search } = new URL(this.event.ResponseURL);
    const transport = new Transport(TRY_TIMEOUT_MS);
    const put = async (): Promise<void> => {
      // The URL is signed for an empty content type.
      const status = await transport
        .send({ method: 'PUT', origin, path: pathname + search, headers: { 'content-type': '' }, body })
        .then(
          (reply) => reply.status,
          (error) => error.code,
        );
      if (!(status >= 200 && status < 300)) throw new Error(`CloudFormation did not take the reply (${status})`);
    };
    try {
      await pRetry(put, RETRIES);
    } finally {
      await transport.close();
    }
  }

  private body(outcome: object): string {
    const { event } = this;
    const { StackId, RequestId, LogicalResourceId } = event;
    // The id never changes, so CloudFormation never replaces the resource.
    const PhysicalResourceId = event.RequestType === 'Create' ? LogicalResourceId : event.PhysicalResourceId;
    return JSON.stringify({ PhysicalResourceId, ...outcome, StackId, RequestId, LogicalResourceId });
  }
}

export function fits(body: string): boolean {
  return Buffer.byteLength(body) <= MAX_REPLY_BYTES;
}

/** The body made from the longest start of `text` that lets it fit. */
export function longestFit(text: string, toBody: (start: string) => string): string | undefined {
  for (let length = Math.min(text.length, MAX_REPLY_BYTES); length >= 0; ) {
    const body = toBody(text.slice(0, length));
    if (fits(body)) return body;
    // A character takes at most two bytes here, so this never cuts more than it must.
    length -= Math.ceil((Buffer.byteLength(body) - MAX_REPLY_BYTES) / 2);
  }
  return undefined;
}

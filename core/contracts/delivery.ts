/** The most messages that a run sends to a topic, unless the job says otherwise. */
export const DEFAULT_MAX_MESSAGES = 100;

/** Where a job sends its answers. */
export type DeliverySpec = {
  readonly field?: string;
  readonly where?: string;
  readonly onlyNew?: boolean;
  readonly maxMessages?: number;
} & (
  | { readonly kind: 'topic'; readonly arn: string; readonly subject?: string; readonly forSlack?: boolean }
  | { readonly kind: 'queue'; readonly arn: string; readonly url: string }
  | { readonly kind: 'parameter'; readonly name: string }
);

/** One row on its way to one target. */
export interface Message {
  /** The same however often it is sent. */
  readonly id: string;
  readonly job: string;
  readonly run: string;
  /** The row's id. */
  readonly row: string;
  readonly text: string;
  readonly subject?: string;
}

/** By the ids of the messages that did not arrive. */
export type Refusals = Map<string, Error>;

/** What one call to SNS or SQS takes. `bytesBeside` bounds what a message has besides its text. */
export const BATCH_LIMITS = { messages: 10, bytes: 256 * 1024, bytesBeside: 4096 } as const;

export function targetOf(delivery: DeliverySpec): string {
  return delivery.kind === 'parameter' ? delivery.name : delivery.arn;
}

export function isFifo(delivery: DeliverySpec): boolean {
  return delivery.kind !== 'parameter' && delivery.arn.endsWith('.fifo');
}

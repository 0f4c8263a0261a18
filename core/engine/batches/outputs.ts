import type { BatchResult, BatchService, BatchStatus } from '../../providers/batch-apis/service';
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import type { OpenBatch } from '../../storage/records/batches';

/** How often results are read before what is still absent is given up. */
const MAX_READS = { lost: 3, incomplete: 20 };

/** An ended batch's results. Reading them throws a failure that may pass while they are not all there. */
export class Outputs implements AsyncIterable<BatchResult> {
  /** Set once they are read, if some have been given up: the failure of each row without a result. */
  public loss?: Failure;

  public constructor(
    private readonly service: BatchService,
    private readonly batch: OpenBatch,
    private readonly status: BatchStatus,
  ) {}

  public async *[Symbol.asyncIterator](): AsyncIterator<BatchResult> {
    const { state, outputs, counted = 0 } = this.status;
    let read = 0;
    let lost: string | undefined;
    let garbled: string | undefined;
    for (const output of outputs) {
      try {
        for await (const result of this.service.results(output)) {
          if (result.id === undefined) garbled = output;
          else read++;
          yield result;
        }
      } catch (error) {
        if (!(error instanceof NoAnswerError) || error.failure.code !== 'not_found') throw error;
        lost = output;
      }
    }
    const expected = Math.max(counted, state === 'completed' ? 1 : 0);
    if (garbled) {
      // With no result in it at all, this is a gateway's page rather than the file, which may well be whole.
      const maxReads = read > 0 ? MAX_READS.incomplete : Number.POSITIVE_INFINITY;
      this.retryOrGiveUp(`The file ${garbled} has a line that is not a result`, maxReads);
    } else if (lost) {
      this.retryOrGiveUp(`The provider no longer has the file ${lost}`, MAX_READS.lost);
    } else if (read < expected) {
      this.retryOrGiveUp(`The files of ${this.batch.id} hold only ${read} of its results`, MAX_READS.incomplete);
    }
  }

  private retryOrGiveUp(cause: string, maxReads: number): void {
    const { batch } = this;
    batch.badReads = (batch.badReads ?? 0) + 1;
    if (batch.badReads < maxReads) throw new NoAnswerError({ code: 'interrupted', summary: cause });
    this.loss = { code: 'missing', summary: `${cause}; send the row again by resuming the run` };
  }
}

import { once } from 'node:events';
import { PassThrough, type Transform } from 'node:stream';
import type { Store } from './store';

/** An object written piece by piece. It appears only when closed, and only if it was opened or written to. */
export class StreamedObject {
  private upload?: Promise<void>;

  public constructor(
    private readonly store: Store,
    private readonly key: string,
    private readonly header = '',
    private readonly stream: Transform = new PassThrough(),
  ) {
    // The upload reports the stream's errors; it may not be listening yet when one comes.
    this.stream.on('error', () => {});
  }

  public open(): void {
    if (this.upload) return;
    this.upload = this.store.upload(this.key, this.stream);
    // A failure surfaces at the next write or at the close.
    this.upload.catch(() => {});
    this.stream.write(this.header);
  }

  public async write(content: string | Buffer): Promise<void> {
    if (content.length === 0) return;
    this.open();
    if (!this.stream.write(content)) {
      // A failed upload also aborts the stream, and its own error is the one that names the cause.
      await Promise.race([once(this.stream, 'drain').catch(() => this.upload), this.upload]);
    }
  }

  public async close(): Promise<void> {
    this.stream.end();
    await this.upload;
  }

  public async discard(): Promise<void> {
    this.stream.destroy(new Error('Discarded'));
    await this.upload?.catch(() => {});
  }
}

import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import type { ChatRequest } from '../../request/schema';
import { type BodyReader, ReplyTooLargeError } from '../http/transport';
import type { Protocol, StreamAssembler } from './protocol';

const MB = 2 ** 20;
/** Room for what is not the answer, and for a server that overruns the cap. */
const BASE_BYTES = 4 * MB;
/** Several times what any model writes at once. */
const MAX_TEXT_BYTES = 16 * MB;
const BYTES_PER_TOKEN = 64;
/** How much of a reply that is neither JSON nor a stream is kept, for the message. */
const HEAD_LENGTH = 4000;

/** The size past which a reply cannot be an answer to this request. */
export function maxReplyBytesFor({ max_completion_tokens: cap, n = 1, logprobs, modalities }: ChatRequest): number {
  if (logprobs || modalities?.includes('audio')) return Number.POSITIVE_INFINITY;
  return Math.min(MAX_TEXT_BYTES, BASE_BYTES + (cap ?? Number.POSITIVE_INFINITY) * n * BYTES_PER_TOKEN);
}

/**
 * Reads a reply as it comes, and gives a stream as the JSON that would have come unstreamed.
 * It goes by the body, since servers stream when not asked to and the reverse, under any content type.
 */
export class ReplyReader implements BodyReader {
  private readonly chunks: Buffer[] = [];
  private isJson = false;
  private stream?: { decoder: StringDecoder; parser: EventSourceParser; assembler?: StreamAssembler; head: string };
  /** What has come and is not yet assembled. */
  private pendingBytes = 0;
  private bytes = 0;

  public constructor(
    private readonly protocol: Pick<Protocol, 'newAssembler'>,
    private readonly maxBytes: number,
    /** Hears each change in how much of the reply is in memory. */
    private readonly onBytes: (change: number) => void = () => {},
  ) {}

  public write(chunk: Buffer): void {
    this.pendingBytes += chunk.length;
    if (!this.isJson && !this.stream) {
      const first = chunk.find((byte) => byte > 0x20);
      if (first === 0x7b || first === 0x5b) this.isJson = true;
      else if (first !== undefined) this.openStream();
    }
    if (this.stream) {
      const text = this.stream.decoder.write(chunk);
      if (this.stream.head.length < HEAD_LENGTH) this.stream.head += text.slice(0, HEAD_LENGTH);
      this.stream.parser.feed(text);
    } else this.chunks.push(chunk);
    this.hold(this.pendingBytes + (this.stream?.assembler?.bytes ?? 0));
    if (this.bytes > this.maxBytes) throw new ReplyTooLargeError(this.maxBytes);
  }

  /** Empty for a stream that was cut. */
  public end(): string {
    if (!this.stream) return Buffer.concat(this.chunks).toString();
    const { parser, assembler, head } = this.stream;
    if (!assembler || !/^\uFEFF?(data|event)?:/m.test(head)) return head;
    // The added line ends close a last event that the server left open.
    parser.feed('\n\n');
    return JSON.stringify(assembler.end()) ?? '';
  }

  /** Call it once the call has ended, however it ended. */
  public release(): void {
    this.hold(0);
  }

  private hold(bytes: number): void {
    this.onBytes(bytes - this.bytes);
    this.bytes = bytes;
  }

  private openStream(): void {
    const assembler = this.protocol.newAssembler?.();
    const onEvent = ({ data }: { data: string }): void => {
      this.pendingBytes = 0;
      if (assembler && /\S/.test(data)) assembler.add(data);
    };
    this.stream = { decoder: new StringDecoder(), parser: createParser({ onEvent }), assembler, head: '' };
  }
}

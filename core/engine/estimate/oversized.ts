import { inFull } from '../../json';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import { contextWindowOf } from '../../providers/prices/lookup';
import type { ChatRequest } from '../../request/schema';
import { TextSample } from './text-sample';
import { framingTokens, loadTokenizer } from './tokens';

/** Smaller requests fit every listed model, and spare the look-up. */
export const SMALLEST_CONTEXT = 4096;
/** Of a longer text, only a sample is counted. */
const MAX_PIECES = 40;

/** Counts the requests whose input alone is more than their model's published context holds. */
export class OversizedRows {
  public count = 0;
  /** Says so, naming the first. */
  public get note(): string | undefined {
    return this.first && `Rows that are too large for the model, and would fail: ${this.count}. ${this.first}`;
  }

  private first?: string;
  private readonly contexts = new Map<string, number>();

  public constructor(private readonly endpoint: EndpointSpec) {}

  /** No tokenizer makes more than one token of a byte, so most requests need no counting. */
  public async add(id: string, request: ChatRequest, jsonBytes: number): Promise<void> {
    const context = this.contextOf(request.model);
    if (jsonBytes <= context) return;
    const text = new TextSample(MAX_PIECES);
    const tokens = framingTokens(request, (each) => text.add(each)) + text.tokens(await loadTokenizer());
    if (tokens <= context) return;
    this.count++;
    const [most, about] = [context, Math.round(tokens)].map(inFull);
    this.first ??= `${request.model} takes ${most} tokens, and row ${id} has about ${about}`;
  }

  private contextOf(model: string): number {
    if (!this.contexts.has(model))
      this.contexts.set(model, contextWindowOf(this.endpoint, model) ?? Number.POSITIVE_INFINITY);
    return this.contexts.get(model) as number;
  }
}

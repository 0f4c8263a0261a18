import type { RunSpec } from '../../contracts/run';
import { batchPriceOf, type Pricing, priceOf, unpricedPart } from '../../providers/prices/lookup';
import { costOf, type Price } from '../../providers/prices/rates';
import { hasHiddenInput, missingBound, outputCapOf, priceKey, worstCase } from '../../providers/prices/worst-case';
import type { ChatRequest } from '../../request/schema';
import { type Cost, type Estimate, isKnown, UNKNOWN } from './estimate';
import { TextSample } from './text-sample';
import { framingTokens, hasOwnTokenizer, loadTokenizer } from './tokens';

export type Priced = Pick<Estimate, 'cost' | 'tokensAreEstimated' | 'unknown' | 'assumed'>;

/** The requests that pay one price. */
interface Group {
  readonly model: string;
  readonly price?: Price;
  readonly batchPrice?: Price;
  readonly text: TextSample;
  requests: number;
  /** Input tokens besides the text's. */
  otherInput: number;
  maxOutputTokens: number;
  maxTokens: number;
  maxUsd: number;
  maxBatchUsd: number;
}

/** Adds up requests one at a time, in bounded memory. */
export class CostAccumulator {
  public requests = 0;
  private readonly groups = new Map<string, Group>();
  private readonly unknown = new Set<string>();
  private readonly assumed = new Set<string>();

  public constructor(private readonly pricing: Pricing & Pick<RunSpec, 'maxInputTokens'>) {}

  public add(request: ChatRequest, jsonBytes: number): void {
    const { maxInputTokens } = this.pricing;
    const group = this.groupOf(request);
    this.requests++;
    group.requests++;
    group.otherInput += hasHiddenInput(request)
      ? this.hiddenInput()
      : framingTokens(request, (text) => group.text.add(text));
    group.maxOutputTokens += outputCapOf(request) ?? UNKNOWN;

    const missing = missingBound(request, maxInputTokens);
    if (missing) this.unknown.add(`A request ${missing}`);
    const worst = worstCase(request, jsonBytes, group.price, maxInputTokens);
    const worstByBatch = worstCase(request, jsonBytes, group.batchPrice, maxInputTokens);
    group.maxTokens += missing ? UNKNOWN : worst.tokens;
    group.maxUsd += missing || !group.price ? UNKNOWN : worst.usd;
    group.maxBatchUsd += missing || !group.batchPrice ? UNKNOWN : worstByBatch.usd;
  }

  /** `usualOutput` is the length of earlier answers, in tokens. */
  public async priced(usualOutput = UNKNOWN): Promise<Priced> {
    const groups = [...this.groups.values()];
    const costs = await Promise.all(groups.map((group) => costOfGroup(group, usualOutput)));
    const sum = (figure: (cost: Cost) => number): number => costs.reduce((total, cost) => total + figure(cost), 0);
    const cost: Cost = {
      inputTokens: Math.round(sum((each) => each.inputTokens)),
      outputTokens: Math.round(sum((each) => each.outputTokens)),
      maxOutputTokens: sum((each) => each.maxOutputTokens),
      maxTokens: sum((each) => each.maxTokens),
      likelyUsd: sum((each) => each.likelyUsd),
      maxUsd: sum((each) => each.maxUsd),
      batch: { likelyUsd: sum((each) => each.batch.likelyUsd), maxUsd: sum((each) => each.batch.maxUsd) },
    };
    const assumed = [...this.assumed];
    if (cost.outputTokens > 0)
      assumed.push(isKnown(usualOutput) ? 'Answers are as long as earlier ones' : 'Every answer reaches MaxTokens');
    const tokensAreEstimated = groups.some(({ model }) => !hasOwnTokenizer(model));
    return { cost, tokensAreEstimated, unknown: [...this.unknown], assumed };
  }

  private hiddenInput(): number {
    const { maxInputTokens } = this.pricing;
    if (maxInputTokens === undefined) return UNKNOWN;
    this.assumed.add('A request with an image, audio, a file or a web search takes all of maxInputTokens');
    return maxInputTokens;
  }

  private groupOf(request: ChatRequest): Group {
    const key = priceKey(request);
    const known = this.groups.get(key);
    if (known) return known;
    const { model } = request;
    const price = priceOf(this.pricing, request);
    if (!price) this.unknown.add(`No price is known for ${unpricedPart(request)}; pass --price INPUT,OUTPUT`);
    const sums = { requests: 0, otherInput: 0, maxOutputTokens: 0, maxTokens: 0, maxUsd: 0, maxBatchUsd: 0 };
    const group = { model, price, batchPrice: batchPriceOf(this.pricing, request), text: new TextSample(), ...sums };
    this.groups.set(key, group);
    return group;
  }
}

async function costOfGroup(group: Group, usualOutput: number): Promise<Cost> {
  const { requests, maxOutputTokens, maxTokens, maxUsd } = group;
  const inputTokens = group.otherInput + group.text.tokens(await loadTokenizer());
  const outputs = [usualOutput * requests, maxOutputTokens].filter(isKnown);
  const outputTokens = outputs.length > 0 ? Math.min(...outputs) : UNKNOWN;
  const average = {
    inputTokens: inputTokens / requests,
    outputTokens: outputTokens / requests,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    reasoningTokens: 0,
  };
  const likelyAt = (price: Price | undefined): number => (price ? costOf(price, average) * requests : UNKNOWN);
  const batch = { likelyUsd: likelyAt(group.batchPrice), maxUsd: group.maxBatchUsd };
  return { inputTokens, outputTokens, maxOutputTokens, maxTokens, likelyUsd: likelyAt(group.price), maxUsd, batch };
}

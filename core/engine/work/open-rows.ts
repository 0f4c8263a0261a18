import type { CallSize } from '../../providers/pacing/calls';
import type { Price } from '../../providers/prices/rates';
import type { Spend } from '../../providers/prices/spend';
import { outputCapOf, priceKey, worstCase } from '../../providers/prices/worst-case';
import { textOf } from '../../request/rules';
import type { ChatRequest } from '../../request/schema';
import type { RowLine } from '../../storage/lines';
import type { Chunk, Plan } from '../../storage/records/prepared';
import type { Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';

/** A row that has neither an answer nor, in this attempt, a failure. */
export interface OpenRow {
  readonly chunk: number;
  readonly row: number;
  readonly line: RowLine;
}

/** An open row, ready to send. */
export interface Call extends OpenRow {
  readonly request: ChatRequest;
  readonly size: CallSize;
  readonly price: Price | undefined;
  readonly worst: Spend;
  /** Failed tries so far, throttles aside. */
  tries: number;
}

export async function readOpenRows(
  run: RunFiles,
  plan: Plan,
  round: Round,
  lane: number,
  chunk: number,
): Promise<OpenRow[]> {
  const { rows: count, reused } = plan.chunks[chunk] as Chunk;
  if (reused === count) return [];
  const [rows, ...settled] = await Promise.all([
    run.readRows(chunk),
    reused > 0 ? run.readAnswers('reused', chunk) : [],
    run.readAnswers('answers', chunk),
    run.readFailures(round.attempt, chunk),
  ]);
  const closed = new Set(settled.flat().map(({ row }) => row));
  // Adding the chunk's number spreads the rows evenly even where a chunk has fewer than there are lanes.
  return rows.flatMap((line, row) =>
    (row + chunk) % round.lanes === lane && !closed.has(row) && !(plan.unreadable > 0 && line.request === '')
      ? [{ chunk, row, line }]
      : [],
  );
}

export function callMaker({ shared, prices, spec }: Plan): (row: OpenRow) => Call {
  const sharedBytes = Buffer.byteLength(JSON.stringify(shared));
  const sharedCharacters = JSON.stringify([shared.tools, shared.response_format].filter(Boolean)).length - '[]'.length;
  return ({ chunk, row, line }) => {
    const own = line.request;
    const request: ChatRequest = Object.assign(JSON.parse(own), shared);
    const price = prices[priceKey(request)] ?? undefined;
    const promptCharacters = request.messages.reduce((sum, message) => sum + textOf(message).length, sharedCharacters);
    const worst = worstCase(request, sharedBytes + Buffer.byteLength(own), price, spec.maxInputTokens);
    return {
      chunk,
      row,
      line,
      request,
      price,
      worst,
      size: { promptCharacters, outputCap: outputCapOf(request) },
      tries: 0,
    };
  };
}

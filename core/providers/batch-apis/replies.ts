import { LineSplitter } from '../../datasets/lines';
import type { Piece } from '../../datasets/pieces';
import { isObject, parseJson } from '../../json';
import { limitDepth } from '../../json-depth';
import type { Exchange } from '../connection';
import { NoAnswerError } from '../replies/failures';

export const USER_AGENT = { 'user-agent': 'cdk-chat-completions' };

/** The reply's JSON, or else its failure is thrown. */
export function jsonOf<Body>({ reply, failure }: Exchange): Body {
  if (failure) throw new NoAnswerError(failure);
  const body = parseJson(reply.body || '{}');
  if (isObject(body)) return body as Body;
  throw new NoAnswerError({ code: 'interrupted', summary: 'A reply from the Batch API is not JSON; try again later' });
}

/** A line that is no JSON object comes as an empty one, and so names no row. */
export async function* jsonLines<Line>(file: string, bytes: AsyncIterable<Buffer>): AsyncIterable<Partial<Line>> {
  const splitter = new LineSplitter(file);
  const parsed = (lines: Piece[]) =>
    lines
      .filter(({ text }) => /\S/.test(text))
      .map(({ text }) => parseJson(text))
      .map((line) => (isObject(line) ? limitDepth(line) : {}) as Partial<Line>);
  for await (const chunk of bytes) yield* parsed(splitter.push(chunk));
  yield* parsed(splitter.end());
}

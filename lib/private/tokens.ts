import { type IResolvable, Token, Tokenization } from 'aws-cdk-lib';

type Piece = string | IResolvable;

/** Text as its literal parts and the tokens between them. What only looks like a token, as in a prompt about the CDK, is literal. */
export function splitTokens(text: string): Piece[] {
  if (!Token.isUnresolved(text)) return [text];
  // The CDK refuses the whole text for one look-alike, so each pair of braces then gets a try of its own.
  return piecesOf(text) ?? text.split(/(?=\$\{)|(?<=\})/).flatMap((part) => piecesOf(part) ?? [part]);
}

function piecesOf(text: string): Piece[] | undefined {
  try {
    const fragments = Tokenization.reverseString(text).mapTokens({ mapToken: (token) => [token] });
    return [fragments.join({ join: (left, right) => [left, right].flat() })].flat();
  } catch {
    return undefined;
  }
}

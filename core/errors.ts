/** An error that the user can fix. Its message says where, why and how, so it needs no stack trace. */
export class UserError extends Error {
  public override readonly name: string = 'UserError';
  /** Its kind, for programs. Where the model gave no answer, this is the failure's code. */
  public readonly code: string;

  public constructor(message: string, options: { code?: string; cause?: unknown } = {}) {
    super(message, options);
    this.code = options.code ?? 'invalid_input';
  }
}

/** A UserError whose message may quote a prompt or an answer. Logs and sensitive completions get only `summary`. */
export class QuotingError extends UserError {
  public constructor(
    public readonly summary: string,
    message: string,
    code?: string,
  ) {
    super(message, { code });
  }
}

/** A schema's findings on one line, each after its place. */
export function describeIssues(issues: readonly { path: PropertyKey[]; message: string }[]): string {
  return issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': ')).join('; ');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function summaryOf(error: unknown): string {
  return error instanceof QuotingError ? error.summary : messageOf(error);
}

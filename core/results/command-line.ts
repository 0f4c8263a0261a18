/** A command of ours, as a POSIX shell takes it. */
export function commandLine(args: string[]): string {
  const quoted = args.map((arg) => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`));
  return ['cdk-chat-completions', ...quoted].join(' ');
}

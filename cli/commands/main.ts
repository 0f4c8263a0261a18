import { Command, CommanderError } from 'commander';
import { UserError } from '../../core/errors';
import { name, version } from '../../package.json';
import { COMMANDS } from './.';

/** Returns the exit status: 0 for success, 1 where a run fell short, and 2 where it could not start. */
export async function main(argv: string[]): Promise<number> {
  let succeeded = true;
  const program = new Command(name)
    .description('Run the chat completions of a CDK app or a dataset on this machine, and drive deployed jobs.')
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help to see the options.');

  for (const { usage, summary, description, options, examples, load } of COMMANDS) {
    const command = program.command(usage).summary(summary).description(description);
    for (const option of options) command.addOption(option);
    command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${name} ${example}`).join('\n')}`);
    command.action(async (...argumentsAndFlags) => {
      succeeded = await (await load())(...argumentsAndFlags);
    });
  }

  try {
    await program.parseAsync(argv);
    return succeeded ? 0 : 1;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    if (!isExplained(error)) throw error;
    const { complain, printJson } = await import('../terminal');
    // Commander has printed its own.
    if (!(error instanceof CommanderError)) complain(error.message);
    if (argv.includes('--json')) printJson({ error: error.message });
    return 2;
  }
}

/** A system error, such as a full disk, and an AWS error name their own cause and place. */
function isExplained(error: unknown): error is Error {
  if (!(error instanceof Error)) return false;
  return (
    error instanceof UserError ||
    error instanceof CommanderError ||
    'syscall' in error ||
    '$metadata' in error ||
    error.name === 'CredentialsProviderError'
  );
}

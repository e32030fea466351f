import { Command, CommanderError, type Option } from 'commander';
import { version } from '../../package.json';
import { UserError } from '../errors.ts';
import type { Host } from '../host.ts';
import { COMMAND_GROUPS, COMMANDS } from './commands/index.ts';
import { connectionOptions } from './connection-options.ts';
import type { CommandDefinition } from './definition.ts';
import { EXIT, type ExitCode } from './exit-codes.ts';
import { commandIndex, normalise } from './normalise.ts';
import { type CommonFlags, generalOptions } from './options.ts';
import { Session } from './session.ts';
import { Terminal } from './terminal.ts';

export const PROGRAM_NAME = 'kubectl volume-doctor';
const DEFAULT_COMMAND = 'scan';

/** Runs the plugin with the words after its name. */
export async function run(words: readonly string[], host: Host): Promise<ExitCode> {
  let exitCode: ExitCode = EXIT.ok;
  const shared = [...generalOptions(), ...connectionOptions()];
  const program = buildProgram(host, shared, async (definition, operands, flags) => {
    const session = new Session(host, flags);
    try {
      exitCode = await definition.run(session, operands, flags);
    } catch (error) {
      exitCode = report(session.terminal, error);
    } finally {
      await session.close();
    }
  });
  try {
    await program.parseAsync(arrange(words, shared), { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.error;
    return report(new Terminal(host), error);
  }
}

function report(terminal: Terminal, error: unknown): ExitCode {
  if (!(error instanceof UserError)) throw error;
  terminal.fail(error.message, error.remedy);
  return EXIT.error;
}

/** Puts the command first, since kubectl users put flags on either side of it. */
function arrange(words: readonly string[], shared: readonly Option[]): string[] {
  const index = commandIndex(words, [...shared, ...COMMANDS.flatMap(({ options }) => options)]);
  if (index === undefined && words.some((word) => ['-h', '--help', '--version'].includes(word)))
    return [...words];
  const name = index === undefined ? DEFAULT_COMMAND : (words[index] ?? '');
  const rest = words.filter((_, position) => position !== index);
  const own = COMMANDS.find((command) => command.name === name)?.options ?? [];
  return [name, ...normalise(rest, [...own, ...shared])];
}

type Action = (
  definition: CommandDefinition,
  operands: string[],
  flags: CommonFlags,
) => Promise<void>;

function buildProgram(host: Host, shared: readonly Option[], action: Action): Command {
  const program = new Command(PROGRAM_NAME)
    .description(
      'Explains stuck volumes and repairs them without losing data. With no command, it scans.',
    )
    .version(version, '--version', 'Print the version')
    .helpOption('-h, --help', 'Print help')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (text) => host.stdout.write(text),
      writeErr: (text) => host.stderr.write(text),
    })
    .showHelpAfterError(`See '${PROGRAM_NAME} --help' for usage.`);

  for (const [heading, definitions] of COMMAND_GROUPS) {
    program.commandsGroup(`${heading}:`);
    for (const definition of definitions) {
      const examples = definition.examples.map(
        ([comment, words]) => `  # ${comment}\n  ${PROGRAM_NAME} ${words}`,
      );
      const command = program
        .command(definition.name)
        .summary(definition.summary)
        .description(definition.description)
        .addHelpText('after', `\nExamples:\n${examples.join('\n\n')}`)
        .showHelpAfterError(`See '${PROGRAM_NAME} ${definition.name} --help' for usage.`)
        .action(() => action(definition, command.args, command.opts()));
      for (const argument of definition.arguments ?? []) command.addArgument(argument);
      for (const option of [...definition.options, ...shared]) command.addOption(option);
    }
  }
  return program;
}

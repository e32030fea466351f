import { version } from '../package.json';
import { EXIT } from './cli/exit-codes.ts';
import { PROGRAM_NAME } from './cli/help.ts';
import { run } from './cli/program.ts';
import { Terminal } from './cli/terminal.ts';
import { messageOf } from './errors.ts';

function reportBug(error: unknown): never {
  const frames = (error instanceof Error && error.stack?.match(/^ +at .*/gm)) || [];
  new Terminal(process).fail(
    `this is a bug in ${PROGRAM_NAME}: ${messageOf(error)}`,
    [
      'Please report it with the command and these lines.',
      `    version ${version}, Node ${process.version}, ${process.platform}`,
      ...frames,
    ].join('\n'),
  );
  process.exit(EXIT.error);
}

/** With nothing left to wait for, Node would exit 0, which means healthy. */
function reportStall(): never {
  reportBug('the command stopped before it had finished');
}

process.on('uncaughtException', reportBug).on('beforeExit', reportStall);

// A reader such as `head` may close the pipe early. The command still ends with its own exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout)
      process.stderr.write(`error: cannot write the output: ${error.message}\n`);
    process.exit(EXIT.error);
  });
}

run(process.argv.slice(2), process).then((exitCode) => {
  // Never process.exit(): it would cut short what a pipe has not yet taken.
  process.off('beforeExit', reportStall).exitCode = exitCode;
}, reportBug);

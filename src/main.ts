import { run } from './cli/program.ts';

// A reader such as `head` may close the pipe early. The command still ends with its own exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout)
      process.stderr.write(`error: cannot write the output: ${error.message}\n`);
    process.exit(1);
  });
}

// Never process.exit() on success: it would cut short what a pipe has not yet taken.
process.exitCode = await run(process.argv.slice(2), process);

import { UserError } from '../errors.ts';
import type { FlagEntry } from './catalogue.ts';
import { type FlagUse, flagNamed } from './command-line.ts';

/** What Go's strconv.ParseBool accepts. */
const TRUE = /^(1|t|T|true|TRUE|True)$/;
const FALSE = /^(0|f|F|false|FALSE|False)$/;

/** Writes each flag as `--flag` or `--flag=value`, which commander reads as kubectl does. */
export function normalise(uses: readonly FlagUse[], flags: readonly FlagEntry[]): string[] {
  const switches = new Map<string, boolean>();
  const valued: string[] = [];
  for (const { name, value } of uses) {
    const flag = flagNamed(name, flags);
    if (flag?.value === 'none') switches.set(flag.long, parseSwitch(name, value));
    else if (flag) valued.push(`${flag.long}=${value ?? flag.preset ?? ''}`);
  }
  const switchWords = [...switches].flatMap(([long, on]) =>
    on ? long : (flagNamed(long.replace('--', '--no-'), flags)?.long ?? []),
  );
  return [...switchWords, ...valued];
}

function parseSwitch(flag: string, value = 'true'): boolean {
  if (TRUE.test(value) || FALSE.test(value)) return TRUE.test(value);
  throw new UserError(
    `invalid value "${value}" for ${flag}`,
    `Use ${flag}, ${flag}=true or ${flag}=false.`,
  );
}

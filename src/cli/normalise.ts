import type { Option } from 'commander';
import { UserError } from '../errors.ts';

/** What Go's strconv.ParseBool accepts. */
const TRUE = /^(1|t|T|true|TRUE|True)$/;
const FALSE = /^(0|f|F|false|FALSE|False)$/;

function split(word: string): [flag: string, value: string | undefined] {
  const [, flag = word, value] = /^(--[^=]+|-[^-=])=(.*)$/s.exec(word) ?? [];
  return [flag, value];
}

function optionNamed(options: readonly Option[], flag: string): Option | undefined {
  return options.find(({ short, long }) => flag === short || flag === long);
}

/** Where the command's name is: the first word that is neither a flag nor a flag's value. */
export function commandIndex(
  words: readonly string[],
  options: readonly Option[],
): number | undefined {
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    if (!word.startsWith('-')) return index;
    if (optionNamed(options, word)?.required) index++;
  }
  return undefined;
}

/** Rewrites the forms that kubectl's parser accepts and commander's reads differently. */
export function normalise(words: readonly string[], options: readonly Option[]): string[] {
  const operandsAndValues: string[] = [];
  const switches = new Map<Option, boolean>();
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    if (word === '--') {
      operandsAndValues.push(...words.slice(index));
      break;
    }
    const [flag, value] = split(word);
    const option = optionNamed(options, flag);
    if (!option) operandsAndValues.push(word);
    else if (option.required)
      operandsAndValues.push(
        flag,
        ...(value === undefined ? words.slice(++index, index + 1) : [value]),
      );
    // An optional value is never the next word: `--dry-run pv/x` must keep its operand.
    else if (option.optional) operandsAndValues.push(`${option.long}=${value ?? option.presetArg}`);
    else switches.set(option, parseSwitch(flag, value));
  }
  const switchWords = [...switches].flatMap(([{ long = '' }, on]) =>
    on ? long : (optionNamed(options, long.replace('--', '--no-'))?.long ?? []),
  );
  return [...switchWords, ...operandsAndValues];
}

function parseSwitch(flag: string, value = 'true'): boolean {
  if (TRUE.test(value) || FALSE.test(value)) return TRUE.test(value);
  throw new UserError(
    `invalid value "${value}" for ${flag}`,
    `Use ${flag}, ${flag}=true or ${flag}=false.`,
  );
}

import type { CommandDefinition } from '../definition.ts';
import { nodes } from './nodes.ts';

/** The commands as help lists them. */
export const COMMAND_GROUPS: readonly (readonly [
  heading: string,
  commands: readonly CommandDefinition[],
])[] = [['Inspect', [nodes]]];

export const COMMANDS = COMMAND_GROUPS.flatMap(([, commands]) => commands);

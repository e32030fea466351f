import type { CommandDefinition } from '../definition.ts';
import { drainCommands } from './drain.ts';
import { logCommands } from './logs.ts';
import { nodes } from './nodes.ts';
import { repairCommands } from './repairs.ts';

/** The commands as help lists them. */
export const COMMAND_GROUPS: readonly (readonly [
  heading: string,
  commands: readonly CommandDefinition[],
])[] = [
  ['Inspect', [nodes, ...logCommands, ...drainCommands]],
  ['Repair', repairCommands],
];

export const COMMANDS = COMMAND_GROUPS.flatMap(([, commands]) => commands);

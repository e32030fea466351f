import type { CommandDefinition } from '../definition.ts';
import { attachments } from './attachments.ts';
import { drainCommands } from './drain.ts';
import { limits } from './limits.ts';
import { logCommands } from './logs.ts';
import { nodes } from './nodes.ts';
import { repairCommands } from './repairs.ts';
import { scan } from './scan.ts';
import { snapshot } from './snapshot.ts';
import { stuck } from './stuck.ts';
import { why } from './why.ts';

/** The commands as help lists them. */
export const COMMAND_GROUPS: readonly (readonly [
  heading: string,
  commands: readonly CommandDefinition[],
])[] = [
  ['Diagnose', [scan, why, snapshot]],
  ['Inspect', [nodes, attachments, stuck, limits, ...logCommands, ...drainCommands]],
  ['Repair', repairCommands],
];

export const COMMANDS = COMMAND_GROUPS.flatMap(([, commands]) => commands);

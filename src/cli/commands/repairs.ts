import type { CommandDefinition } from '../definition.ts';

export const repairCommands: readonly CommandDefinition[] = [];

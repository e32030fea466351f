import type { CommandDefinition } from '../definition.ts';

export const logCommands: readonly CommandDefinition[] = [];

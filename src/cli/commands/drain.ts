import type { CommandDefinition } from '../definition.ts';

export const drainCommands: readonly CommandDefinition[] = [];

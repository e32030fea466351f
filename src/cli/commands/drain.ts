import type { CommandDefinition } from '../definition.ts';
import { machines } from './machines.ts';
import { wait } from './wait.ts';

export const drainCommands: readonly CommandDefinition[] = [machines, wait];

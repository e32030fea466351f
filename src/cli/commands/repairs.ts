import type { CommandDefinition } from '../definition.ts';
import { recoverNode } from './recover-node.ts';
import { removeAttachment } from './remove-attachment.ts';
import { removeFinalizer } from './remove-finalizer.ts';

export const repairCommands: readonly CommandDefinition[] = [
  removeFinalizer,
  removeAttachment,
  recoverNode,
];

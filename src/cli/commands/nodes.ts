import { Argument } from 'commander';
import { uncheckedFor } from '../../inventory/needs.ts';
import { nodesView } from '../../output/nodes.ts';
import { nodeRow, nodesQuestion } from '../../reports/nodes.ts';
import type { CommandDefinition } from '../definition.ts';
import type { ExitCode } from '../exit-codes.ts';
import { selectNodes } from '../lookup.ts';
import { ignoreNotFoundOption, listingOptions } from '../options.ts';
import { printListing } from '../print.ts';

export const nodes: CommandDefinition = {
  name: 'nodes',
  summary: 'Show who attaches and detaches volumes on each node',
  description:
    'Shows whether the attach/detach controller or the kubelet manages each node, by the ' +
    'presence of the annotation volumes.kubernetes.io/controller-managed-attach-detach.',
  arguments: [new Argument('[node...]', 'Only these nodes')],
  options: [...listingOptions(), ignoreNotFoundOption()],
  examples: [
    ['Show every node', 'nodes'],
    ['Show one node with its annotation', 'nodes worker-1 -o wide'],
  ],
  async run(session, names): Promise<ExitCode> {
    const inventory = await session.inventory(nodesQuestion);
    const { nodes: selected, exitCode } = selectNodes(session, inventory, names);
    await printListing(
      session,
      nodesView,
      selected.map(nodeRow),
      uncheckedFor(inventory, nodesQuestion),
    );
    return exitCode;
  },
};

import { isPresent, type Lookup, objectKey } from './collection.ts';
import { indexBy } from './index-by.ts';
import { derived, type Inventory } from './inventory.ts';
import type { Machine, MachineCluster } from './objects/cluster-api.ts';
import { MACHINE_ANNOTATIONS, type Node } from './objects/node.ts';

/** `namespace/name` of the Cluster that the Machine is part of. */
export function clusterKeyOf({ metadata, spec }: Machine): string {
  return objectKey(spec.clusterName, metadata.namespace);
}

/** The same key as Cluster API writes it on a Node. Undefined for a Node that it did not make. */
export function clusterKeyOfNode({ metadata: { annotations } }: Node): string | undefined {
  const name = annotations[MACHINE_ANNOTATIONS.cluster];
  return name ? objectKey(name, annotations[MACHINE_ANNOTATIONS.namespace]) : undefined;
}

export function clusterOf(inventory: Inventory, machine: Machine): Lookup<MachineCluster> {
  return inventory.machineClusters.get(machine.spec.clusterName, machine.metadata.namespace);
}

/** Node names repeat between clusters, so all else that both sides record must agree too. */
function agrees({ metadata, spec }: Machine, node: Node): boolean {
  const { annotations } = node.metadata;
  const pairs = [
    [spec.providerID, node.spec.providerID],
    [metadata.name, annotations[MACHINE_ANNOTATIONS.machine]],
    [metadata.namespace, annotations[MACHINE_ANNOTATIONS.namespace]],
    [spec.clusterName, annotations[MACHINE_ANNOTATIONS.cluster]],
  ];
  return pairs.every(([ours, theirs]) => !ours || !theirs || ours === theirs);
}

const machinesNaming = derived(({ machines }: Inventory) =>
  indexBy(machines.items, ({ status }) => status.nodeRef.name),
);

/** Undefined when no Machine that was read fits the Node, or when several do. */
export function machineOfNode(inventory: Inventory, node: Node): Machine | undefined {
  const fitting = machinesNaming(inventory)(node.metadata.name).filter((each) =>
    agrees(each, node),
  );
  return fitting.length === 1 ? fitting[0] : undefined;
}

const ownClusterKeys = derived(
  (inventory: Inventory): ReadonlySet<string | undefined> =>
    new Set(
      inventory.nodes.items.map((node) => {
        const machine = machineOfNode(inventory, node);
        return machine ? clusterKeyOf(machine) : clusterKeyOfNode(node);
      }),
    ),
);

/** A management cluster also holds the Machines of other clusters, whose Nodes are not here. */
export function isOfAnotherCluster(inventory: Inventory, machine: Machine): boolean {
  return inventory.nodes.complete && !ownClusterKeys(inventory).has(clusterKeyOf(machine));
}

/** Not seen for a Machine of another cluster, even if a Node here has the same name. */
export function nodeOfMachine(inventory: Inventory, machine: Machine): Lookup<Node> {
  const node = inventory.nodes.get(machine.status.nodeRef.name);
  if (isPresent(node)) return machineOfNode(inventory, node) === machine ? node : 'not-seen';
  return isOfAnotherCluster(inventory, machine) ? 'not-seen' : node;
}

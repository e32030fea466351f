import { createHash } from 'node:crypto';
import {
  type InTreeSource,
  type MigratedPlugin,
  type Surroundings,
  translate,
  untranslated,
} from './in-tree.ts';
import type { Pod, PodVolume } from './objects/pod.ts';
import { AZURE_RESOURCE_GROUP_ANNOTATION, type PersistentVolume } from './objects/storage.ts';
import { NO_ENTRIES } from './shape.ts';

const CSI_PREFIX = 'kubernetes.io/csi/';

/** What a volume really is. Several PVs can name one disk, so joins go by this and not by PV. */
export interface Disk {
  /** Its unique name, as in a Node's status. For a plugin that migrates, the name once migrated. */
  readonly id: string;
  /** A CSI driver, or an in-tree plugin that has none. */
  readonly driver: string;
  readonly handle: string;
  /** Whether Kubernetes lets it be attached to several nodes. Undefined when its PV is not known. */
  readonly multiNode: boolean | undefined;
  /** Set when the object is in the in-tree form of a plugin that migrates. */
  readonly inTree?: { readonly plugin: MigratedPlugin; readonly id: string };
}

function csiDisk(driver: string, handle: string, multiNode: boolean | undefined): Disk {
  return { id: `${CSI_PREFIX}${driver}^${handle}`, driver, handle, multiNode };
}

export function hasCsiDriver(disk: Disk): boolean {
  return disk.id.startsWith(CSI_PREFIX);
}

/** IsMultiAttachAllowed: the PV's modes decide, not the claim's. */
function allowsSeveralNodes(modes: readonly string[]): boolean {
  return modes.length === 0 || modes.includes('ReadWriteMany') || modes.includes('ReadOnlyMany');
}

function inTreeDisk(
  source: InTreeSource,
  around: Surroundings,
  multiNode: boolean,
): Disk | undefined {
  const translation = translate(source, around);
  if (translation) {
    const { plugin, id, handle } = translation;
    return {
      ...csiDisk(plugin.driver, handle, multiNode),
      inTree: { plugin, id: `${plugin.name}/${id}` },
    };
  }
  const [driver, handle] = untranslated(source) ?? [];
  return driver && handle ? { id: `${driver}/${handle}`, driver, handle, multiNode } : undefined;
}

export function diskOfCsiSpec({ csi, accessModes }: PersistentVolume['spec']): Disk | undefined {
  return csi && csiDisk(csi.driver, csi.volumeHandle, allowsSeveralNodes(accessModes));
}

/** Undefined for a volume that is never attached, such as NFS or a host path. */
export function diskOfVolume({ metadata, spec }: PersistentVolume): Disk | undefined {
  if (spec.csi) return diskOfCsiSpec(spec);
  const around = {
    name: metadata.name,
    namespace: spec.claimRef?.namespace ?? '',
    labels: metadata.labels,
    azureResourceGroup: metadata.annotations[AZURE_RESOURCE_GROUP_ANNOTATION] ?? '',
  };
  // Translation turns any writable mode of a GCE disk into ReadWriteOnce.
  const multiNode = spec.gcePersistentDisk
    ? spec.accessModes.every((mode) => mode === 'ReadOnlyMany')
    : allowsSeveralNodes(spec.accessModes);
  return inTreeDisk(spec, around, multiNode);
}

export function diskOfInlineVolume(pod: Pod, volume: PodVolume): Disk | undefined {
  const around = {
    name: volume.name,
    namespace: pod.metadata.namespace,
    labels: NO_ENTRIES,
    azureResourceGroup: '',
  };
  const singleNode =
    volume.awsElasticBlockStore ?? volume.azureDisk ?? volume.cinder ?? volume.vsphereVolume;
  return inTreeDisk(volume, around, volume.gcePersistentDisk?.readOnly ?? !singleNode);
}

/** From an entry of a Node's `volumesAttached` or `volumesInUse`. */
export function diskOfStatusEntry(entry: string): Disk {
  const [, driver = '', handle = entry] =
    /^kubernetes\.io\/csi\/([^^]*)\^(.*)$/s.exec(entry) ??
    /^([^/]*\/[^/]*)\/(.*)$/s.exec(entry) ??
    [];
  return { id: entry, driver, handle, multiNode: undefined };
}

/** The name that the controller gives the disk's VolumeAttachment on that node. */
export function attachmentName({ handle, driver }: Disk, nodeName: string): string {
  return `csi-${createHash('sha256').update(`${handle}${driver}${nodeName}`).digest('hex')}`;
}

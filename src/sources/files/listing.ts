import { EVERYWHERE, type Scope } from '../../inventory/collection.ts';
import { isRecord } from '../../inventory/trim.ts';
import { field, type Raw } from '../field.ts';
import type { ApiKind } from './api-kinds.ts';

/** A claim by a file to hold every object of a kind in a scope. */
export interface Listing {
  readonly kind: ApiKind;
  readonly scope: Scope;
  /** Set when the file may hold only chosen objects, so that the rest of the dump must agree. */
  readonly doubted?: boolean;
  /** For a folder of a kind, the top of its must-gather. */
  readonly root?: string;
}

/** More objects than anyone names on a command line. */
const MOST_NAMED = 10;
/** A pod, its claim, PV and attachment, and a node. */
const CHAIN_LENGTH = 5;

/** What the items of one list give away about the command that printed it. */
export class ListTraits {
  readonly kinds = new Set<ApiKind>();
  readonly #kindNames = new Set<string>();
  readonly #namespaces = new Set<string>();
  readonly #claimedFrom = new Set<unknown>();
  readonly #podNodes = new Set<unknown>();
  #size = 0;
  #sharedLabels: [string, unknown][] | undefined;
  #hasRunningPod = false;
  #hintsAtOtherPods = false;

  /** Takes every item, also of a kind that is not kept. */
  observe(item: Raw, kindName: string, kind: ApiKind | undefined): void {
    this.#size++;
    this.#kindNames.add(kindName);
    const namespace = field(item, 'metadata', 'namespace');
    if (namespace && typeof namespace === 'string') this.#namespaces.add(namespace);
    const labels = field(item, 'metadata', 'labels');
    this.#sharedLabels = (
      this.#sharedLabels ?? Object.entries(isRecord(labels) ? labels : {})
    ).filter(([key, value]) => field(labels, key) === value);
    if (!kind) return;
    this.kinds.add(kind);
    if (kind.name === 'Pod') {
      this.#podNodes.add(field(item, 'spec', 'nodeName'));
      this.#hasRunningPod ||= field(item, 'status', 'phase') === 'Running';
    }
    const claimedFrom = field(item, 'spec', 'claimRef', 'namespace');
    if (claimedFrom) this.#claimedFrom.add(claimedFrom);
    // A node with images runs system pods, and a pod anywhere may own an inline volume.
    this.#hintsAtOtherPods ||= Boolean(
      field(item, 'status', 'images') || field(item, 'spec', 'source', 'inlineVolumeSpec'),
    );
  }

  /** A list as the API server sent it. An empty one has only its path to give its namespace. */
  ofTypedList(kind: ApiKind, namespaceOfPath: string | undefined): Listing[] {
    const [namespace = namespaceOfPath, another] = this.#namespaces;
    if (!kind.namespaced || another) return [{ kind, scope: EVERYWHERE }];
    return namespace ? [{ kind, scope: { namespace } }] : [];
  }

  /** kubectl's `List` records neither the kinds asked for, nor names, `-n` or a selector. */
  ofKubectlList(): Listing[] {
    const doubted = this.#mayBeNamed() || this.#mayBeSelected();
    const [namespace, another] = this.#namespaces;
    const everywhere = another !== undefined || (!doubted && this.#isOnlyNamespace(namespace));
    return [...this.kinds].flatMap((kind) => {
      if (!kind.namespaced || everywhere) return { kind, scope: EVERYWHERE, doubted };
      return namespace ? { kind, scope: { namespace }, doubted } : [];
    });
  }

  #has(...names: string[]): boolean {
    return names.every((name) => [...this.kinds].some((kind) => kind.name === name));
  }

  /** kubectl takes no names with `-A`. */
  #mayBeNamed(): boolean {
    const most = this.#has('Node', 'PersistentVolume', 'CSINode') ? CHAIN_LENGTH : MOST_NAMED;
    return this.#namespaces.size < 2 && this.#size <= most;
  }

  /** By `-l`, or by a field selector that only pods have. */
  #mayBeSelected(): boolean {
    const isOnlyPods = this.#kindNames.size === 1 && this.#has('Pod');
    return (
      Boolean(this.#sharedLabels?.length) ||
      (isOnlyPods && (this.#podNodes.size === 1 || !this.#hasRunningPod))
    );
  }

  /** Whether `-A` would have printed the same, as nothing shows another namespace in use. */
  #isOnlyNamespace(namespace: string | undefined): boolean {
    return (
      this.#has('Node', 'PersistentVolume') &&
      !this.#hintsAtOtherPods &&
      [...this.#claimedFrom].every((each) => each === namespace)
    );
  }
}

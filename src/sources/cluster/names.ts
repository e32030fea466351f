import type { Kind } from '../../inventory/kinds.ts';
import { type ApiClient, DoubtfulNotFoundError, hasStatus } from '../api/client.ts';
import { collectionPath } from './list.ts';

const METADATA_ONLY =
  'application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io,application/json';

interface MetadataList {
  readonly items: readonly {
    readonly metadata: { readonly name: string; readonly deletionTimestamp?: string };
  }[];
}

export interface Named {
  readonly name: string;
  readonly isTerminating: boolean;
}

/** One try at the watch cache, for metadata alone. Good enough to complete a word, and no more. */
export async function listNames(
  client: ApiClient,
  kind: Kind,
  namespace: string | undefined,
): Promise<Named[]> {
  for (const version of kind.versions ?? ['v1']) {
    try {
      const { items } = await client.json<MetadataList>({
        path: collectionPath(kind, version, namespace),
        query: { resourceVersion: '0' },
        accept: METADATA_ONLY,
        retry: false,
      });
      return items.map(({ metadata }) => ({
        name: metadata.name,
        isTerminating: Boolean(metadata.deletionTimestamp),
      }));
    } catch (error) {
      if (!hasStatus(error, 404) && !(error instanceof DoubtfulNotFoundError)) throw error;
    }
  }
  return [];
}

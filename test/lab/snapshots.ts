// The VolumeSnapshot kind, served by the real API server. The snapshot controller does not run here.
import type { LabApi } from './api.ts';
import { until } from './scene.ts';

const GROUP = 'snapshot.storage.k8s.io';

/** Of the claim `x`. With no status, it is as a controller has yet to see it. */
export function snapshot(name: string, status?: object) {
  return {
    apiVersion: `${GROUP}/v1`,
    kind: 'VolumeSnapshot',
    metadata: {
      name,
      namespace: 'default',
      finalizers: ['snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection'],
    },
    spec: { source: { persistentVolumeClaimName: 'x' } },
    status,
  };
}

/** Until it is disposed of, which also removes every snapshot. */
export async function serveSnapshots(api: LabApi) {
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const version = { name: 'v1', served: true, storage: true, subresources: { status: {} } };
  const definition = await api.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `volumesnapshots.${GROUP}`,
      // The API server demands it of any group under k8s.io.
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' },
    },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: 'VolumeSnapshot', plural: 'volumesnapshots' },
      versions: [{ ...version, schema: { openAPIV3Schema } }],
    },
  });
  const isServed = async () => {
    const { groups } = await api.send('GET', '/apis');
    return groups.some(({ name }) => name === GROUP);
  };
  await until('the kind to be served', isServed);
  return {
    async [Symbol.asyncDispose]() {
      for (const each of await api.list(snapshot('')))
        await api.patch(each, { metadata: { finalizers: null } });
      await api.delete(definition);
      await until(
        'the kind to go',
        async () => !(await api.get(definition)) && !(await isServed()),
      );
    },
  };
}

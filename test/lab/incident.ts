import { startAttacher } from './backend.ts';
import type { ControlPlane } from './control-plane.ts';
import { Scene, startStorageControllers, until } from './scene.ts';

const DRIVER = 'ebs.csi.aws.com';

/** A small cluster on a bad night. The real controllers react to each fault as it is made. */
export async function stageIncident(cluster: ControlPlane) {
  const { api } = cluster;
  // recover-node relies on pod garbage collection.
  await startStorageControllers(cluster, ['--controllers=podgc']);
  const attacher = startAttacher(api);
  const shop = await Scene.open(api, 'shop', DRIVER);
  const metrics = await Scene.open(api, 'metrics', DRIVER);
  for (const name of ['worker-1', 'worker-2', 'worker-3']) {
    await shop.node(name, {
      limit: 4,
      status: { nodeInfo: { kubeletVersion: `v1.${cluster.minor}.0` } },
    });
  }
  await shop.app('search-0', 'worker-1', { handle: 'vol-01c5e2a7' });
  await shop.app('queue-0', 'worker-3', { handle: 'vol-02f81b3d' });

  // A node dies. Its pod is evicted but cannot finish, and the replacement waits for the disk.
  const orders = await shop.app('orders-6f7d-k2x9p', 'worker-2', {
    claimName: 'orders',
    handle: 'vol-0a41d9c6',
    policy: 'Delete',
  });
  await shop.setReady('worker-2', 'Unknown');
  await api.delete(orders.pod);
  await shop.pod('orders-6f7d-w8n4q', 'worker-3', ['orders']);

  // Someone deletes a claim that a running pod uses.
  const prometheus = await metrics.app('prometheus-0', 'worker-1', {
    claimName: 'tsdb',
    handle: 'vol-07be3f10',
    policy: 'Delete',
  });
  await api.delete(prometheus.claim);

  // The cloud's API throttles the driver.
  const { volume } = await metrics.volume('loki', { handle: 'vol-0d92c4e8' });
  attacher.errors.attach.set(
    'pv-loki',
    'rpc error: code = Internal desc = RequestLimitExceeded: Request limit exceeded',
  );
  await metrics.pod('loki-0', 'worker-1', ['loki']);
  await until(
    'the attach error',
    async () => (await metrics.attachmentOf(volume, 'worker-1'))?.status.attachError,
  );
  return attacher;
}

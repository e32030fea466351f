// Starts the test control plane with an incident in it, until Ctrl-C.
import { once } from 'node:events';
import { dirname } from 'node:path';
import { requireBinaries } from '../lab/binaries.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { stageIncident } from '../lab/incident.ts';
import { PLUGIN } from '../lab/shell.ts';

const interrupted = Promise.race(
  ['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)),
);
const cluster = await ControlPlane.start(requireBinaries());
try {
  const attacher = await stageIncident(cluster);
  await cluster.startScheduler();
  console.log(`The cluster is up, with a stand-in for the storage driver. In another terminal:

  export KUBECONFIG=${cluster.kubeconfig()}
  export PATH="${dirname(PLUGIN)}:${dirname(cluster.binaries.kubectl)}:$PATH"
  kubectl volume-doctor scan --min-age 0s

No kubelet runs, so a deleted pod stays Terminating and its volume stays in use.
Ctrl-C stops the cluster.`);
  await interrupted;
  await attacher.stop();
} finally {
  await cluster.stop();
}

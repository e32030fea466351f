import type { Step } from '../text/step.ts';

export function enableManagementSteps(): Step[] {
  return [
    {
      description:
        "Set enableControllerAttachDetach: true in the kubelet's config, and drop any " +
        '--enable-controller-attach-detach=false flag. On OpenShift 3, set ' +
        'enable-controller-attach-detach to ["true"] under kubeletArguments in node-config.yaml.',
    },
    {
      description:
        'Restart the kubelet, which then annotates its node. Adding the annotation by hand is not ' +
        'enough: the kubelet obeys its config.',
    },
  ];
}

/** What a running kubelet says of its own settings, or why it would not. Null is unknown. */
export interface KubeletConfig {
  /** Its `enableControllerAttachDetach`. */
  readonly leavesToController: boolean | null;
  readonly verbosity: number | null;
  readonly problem: string | null;
}

/** What follows when the kubelet's config and the node's annotation disagree. */
export function disagreement(annotated: boolean, leavesToController: boolean): string | undefined {
  if (leavesToController === annotated) return undefined;
  return leavesToController
    ? 'The kubelet leaves attaching to the controller, but the node lacks the annotation that makes ' +
        'the controller do it, so pods wait for an attach that nobody performs. A controller that ' +
        'once saw the annotation hides this until it restarts or changes leader. It then stops ' +
        'attaching here, and detaches what the node does not report in use.'
    : 'The node has the controller-managed annotation, but its kubelet is set to attach volumes ' +
        'itself, so both believe that they do. A kubelet cannot attach CSI volumes, so pods here ' +
        'that need one attached will not start.';
}

import type { Step } from '../text/step.ts';

/** Stable: runbooks match on these. */
export const GUARD_IDS = [
  'evidence-unreadable',
  'changed-since-plan',
  'data-destroyed',
  'shared-disk-destroyed',
  'mounted-disk-destroyed',
  'volume-leaked',
  'reclaim-unverifiable',
  'not-terminating',
  'too-recent',
  'claim-in-use',
  'copy-unfinished',
  'copy-abandoned',
  'volume-bound',
  'volume-attached',
  'detach-skipped',
  'pod-running',
  'unknown-finalizer',
  'pod-wants-volume',
  'volume-in-use',
  'node-down',
  'node-replaced',
  'power-unknown',
  'node-alive',
  'taint-unsupported',
  'attachments-remain',
] as const;
export type GuardId = (typeof GUARD_IDS)[number];

/** The risks that the user has named. */
export interface Consent {
  readonly retain?: boolean;
  readonly deleteData?: boolean;
  readonly leakVolume?: boolean;
  readonly backendDetached?: boolean;
  readonly ownerGone?: boolean;
  readonly riskCorruption?: boolean;
  readonly poweredOff?: readonly string[];
}

export interface Override {
  /** As the user would type it. */
  readonly flags: string;
  readonly given: boolean;
  /** What only a person can check or decide first, and what to add then. */
  readonly advice: string;
}

export interface Guard<Case> {
  readonly id: GuardId;
  /** What is wrong, if anything. */
  readonly test: (subject: Case) => string | false | undefined;
  readonly override?: (subject: Case) => Override;
  /** The safer thing to do. */
  readonly steps?: (subject: Case) => readonly Step[];
  /** For a guard whose steps make the repair needless, so that it is not to be run again. */
  readonly final?: boolean;
}

/** A guard that failed. It is a refusal unless its override lifted it. */
export interface Objection {
  readonly guard: GuardId;
  /** What it is about within one repair, such as a finalizer or a PV. */
  readonly topic: string;
  readonly message: string;
  readonly override: string | null;
  readonly lifted: boolean;
  readonly nextSteps: readonly Step[];
}

/** Every guard that fails. `rerun` is the repair's own command, with no override in it. */
export function objectionsOf<Case>(
  guards: readonly Guard<Case>[],
  subject: Case,
  rerun: string,
  topic = '',
): Objection[] {
  return guards.flatMap(({ id, test, override: overrideOf, steps, final }) => {
    const message = test(subject);
    if (!message) return [];
    const override = overrideOf?.(subject);
    const lifted = override?.given ?? false;
    const again = {
      description: override?.advice ?? 'Then run the repair again, if it is still needed.',
      command: rerun,
    };
    const nextSteps = lifted ? [] : [...(steps?.(subject) ?? []), ...(final ? [] : [again])];
    return { guard: id, topic, message, override: override?.flags ?? null, lifted, nextSteps };
  });
}

export function isRefusal({ lifted }: Objection): boolean {
  return !lifted;
}

export function keyOfObjection({ guard, topic, lifted }: Objection): string {
  return JSON.stringify([guard, topic, lifted]);
}

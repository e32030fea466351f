import { shellWord } from '../text/commands.ts';
import type { Consent, Override } from './guards.ts';

/** It takes the machine's name, so that a line pasted from another incident lifts nothing. */
export function poweredOff(consent: Consent, name: string, machine: string): Override {
  const flags = `--powered-off ${shellWord(name)}`;
  return {
    flags,
    given: consent.poweredOff?.includes(name) ?? false,
    advice: `Confirm outside Kubernetes that ${machine} is powered off or destroyed, then add ${flags}.`,
  };
}

import { UserError } from '../errors.ts';
import type { Advisor } from '../findings/steps.ts';
import type { Question } from '../inventory/needs.ts';
import type { Progress } from '../plans/progress.ts';
import type { ApiClient } from '../sources/api/client.ts';

/** What the stages of a repair work with. */
export interface Workbench {
  readonly client: ApiClient;
  /** Always with consistent reads. */
  readonly read: (question: Question) => Promise<Advisor>;
  readonly showProgress: (text: string) => void;
}

/** Runs a stage. If it fails, the failure is kept for the report of what was and was not done. */
export async function noteFailure(
  affected: readonly Progress[],
  stage: () => Promise<boolean>,
): Promise<boolean> {
  try {
    return await stage();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const progress of affected) progress.error = error;
    return false;
  }
}

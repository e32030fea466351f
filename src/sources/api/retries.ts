import { ApiTransportError } from './client.ts';
import { BrokenExchange } from './exchange.ts';
import { isInterruption } from './faults.ts';
import { Refusal } from './refusals.ts';

const PAUSES_MS = [100, 400, 1200];
/** As many as client-go makes when the server names a time to come back. */
const MOST_INVITED_RETRIES = 10;
/** Priority and fairness asks for at most 32 s at once. */
const MOST_INVITED_WAIT_MS = 40_000;

/** Decides, for one request, whether and when to send it again. */
export class Retries {
  /** Whether an attempt has already timed out. */
  timedOut = false;
  readonly #isWrite: boolean;
  #failures = 0;
  #invitations = 0;
  #invitedWaitMs = 0;

  constructor(isWrite: boolean) {
    this.#isWrite = isWrite;
  }

  /** Undefined means give up. A server that has never answered is not waited for. */
  pauseAfter(failure: unknown, serverHasAnswered: boolean): number | undefined {
    if (failure instanceof Refusal) {
      // A 429 is sent in place of doing the work, so it is the one safe answer to a write.
      const passing = failure.status === 429 || (!this.#isWrite && isPassing(failure.status));
      if (!passing) return undefined;
      return failure.retryAfterMs === undefined
        ? this.#backOff()
        : this.#accept(failure.retryAfterMs);
    }
    if (this.#isWrite) return undefined;
    if (failure instanceof ApiTransportError) return this.#backOff();
    if (!(failure instanceof BrokenExchange)) return undefined;

    const { fault } = failure;
    if (fault.kind === 'deadline') return undefined;
    if (fault.kind !== 'silence' && !isInterruption(fault) && !serverHasAnswered) return undefined;
    if (fault.kind !== 'silence' && fault.kind !== 'connect-timeout') return this.#backOff();
    if (this.timedOut) return undefined;
    this.timedOut = true;
    return 0;
  }

  #backOff(): number | undefined {
    const pause = PAUSES_MS[this.#failures++];
    // Spread out, so that requests that failed together do not return together.
    return pause && pause * (0.75 + Math.random() / 2);
  }

  #accept(waitMs: number): number | undefined {
    this.#invitedWaitMs += waitMs;
    const withinBounds =
      ++this.#invitations <= MOST_INVITED_RETRIES && this.#invitedWaitMs <= MOST_INVITED_WAIT_MS;
    return withinBounds ? waitMs : undefined;
  }
}

function isPassing(status: number): boolean {
  return status === 408 || (status >= 500 && status !== 501);
}

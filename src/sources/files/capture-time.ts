import { isRecord } from '../../inventory/trim.ts';
import { MINUTE, SECOND } from '../../text/duration.ts';
import type { Raw } from '../field.ts';

/** A kubelet reports its node's status at least every five minutes, plus jitter. */
const HEARTBEAT_INTERVAL = 6 * MINUTE;
/** Go's default format, as in `2021-08-03 12:11:56.91501602 +0200 CEST m=+1.65`. */
const GO_TIME = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d\d)(\d\d)/gm;

/** Works out when a dump was taken. In doubt it is early, so that no age is overstated. */
export class CaptureTime {
  #stated = Number.POSITIVE_INFINITY;
  #saved = Number.POSITIVE_INFINITY;
  #newest = 0;
  #hasHeartbeat = false;

  state(time: number): void {
    this.#stated = Math.min(this.#stated, time);
  }

  /** Takes a must-gather's `timestamp` file. */
  stateLines(text: string): void {
    for (const [, day, time, hours, minutes] of text.matchAll(GO_TIME)) {
      const parsed = Date.parse(`${day}T${time}${hours}:${minutes}`);
      if (!Number.isNaN(parsed)) this.state(parsed);
    }
  }

  /** Takes the modification time of a file that held objects. */
  savedAt(time: number): void {
    this.#saved = Math.min(this.#saved, time);
  }

  /** Takes an object before it is trimmed. */
  observe({ metadata, spec, status, lastTimestamp }: Raw): void {
    this.#note(lastTimestamp);
    if (isRecord(spec)) this.#note(spec.renewTime);
    if (isRecord(metadata)) {
      this.#note(metadata.creationTimestamp);
      // It is the end of the grace period, which may still be to come.
      this.#note(metadata.deletionTimestamp, Number(metadata.deletionGracePeriodSeconds ?? 0));
    }
    if (!isRecord(status) || !Array.isArray(status.conditions)) return;
    for (const condition of status.conditions.filter(isRecord)) {
      this.#note(condition.lastTransitionTime);
      this.#note(condition.lastHeartbeatTime);
      this.#hasHeartbeat ||=
        condition.type === 'Ready' && condition.status === 'True' && !!condition.lastHeartbeatTime;
    }
  }

  get value(): number {
    if (Number.isFinite(this.#stated)) return this.#stated;
    const saved = Number.isFinite(this.#saved) ? this.#saved : 0;
    // A Ready node would have reported since, so the file's time is that of a later copy.
    const wasCopied = this.#hasHeartbeat && saved > this.#newest + HEARTBEAT_INTERVAL;
    return wasCopied ? this.#newest : Math.max(saved, this.#newest);
  }

  #note(time: unknown, secondsAhead = 0): void {
    if (typeof time !== 'string') return;
    const parsed = Date.parse(time) - secondsAhead * SECOND;
    if (parsed > this.#newest) this.#newest = parsed;
  }
}

/** The API server's time, from its Date headers. This machine's clock may be wrong. */
export class ServerClock {
  #offset: number | undefined;

  observe(dateHeader: string | undefined): void {
    const offset = Date.parse(dateHeader ?? '') - performance.now();
    // Rounding and delay only make a header early, so the latest one is nearest the truth.
    if (offset > (this.#offset ?? Number.NEGATIVE_INFINITY)) this.#offset = offset;
  }

  now(): number {
    if (this.#offset === undefined) return Date.now();
    // The header drops the fraction of a second. Assume the most, so that no age is negative.
    return Math.floor(performance.now() + this.#offset) + 999;
  }
}

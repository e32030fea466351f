import fc from 'fast-check';

/** The same values on every run. Set VOLUME_DOCTOR_TEST_SEED to try others. */
export const SEED = Number(process.env.VOLUME_DOCTOR_TEST_SEED ?? 20_270_102);

export function sample<T>(arbitrary: fc.Arbitrary<T>, count: number) {
  return fc.sample(arbitrary, { seed: SEED, numRuns: count, unbiased: true });
}

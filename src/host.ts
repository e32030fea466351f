/** What the program may use of its process. Only an entry point touches `process` itself. */
export type Host = Pick<NodeJS.Process, 'env' | 'platform' | 'stdin' | 'stdout' | 'stderr'>;

import { printable } from './printable.ts';

/** Quotes one word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)
    ? word
    : `'${printable(word).replaceAll("'", `'\\''`)}'`;
}

/** Writes commands that are safe to paste: quoted, and aimed at the cluster that was read. */
export class Commands {
  readonly #clusterFlags: readonly string[];

  constructor(clusterFlags: readonly string[] = []) {
    this.#clusterFlags = clusterFlags;
  }

  kubectl(...words: string[]): string {
    return ['kubectl', ...words, ...this.#clusterFlags].map(shellWord).join(' ');
  }

  doctor(...words: string[]): string {
    return this.kubectl('volume-doctor', ...words);
  }
}

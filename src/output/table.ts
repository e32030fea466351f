import Table from 'cli-table3';
import { printable } from '../text/printable.ts';
import { paint, type Style, type Tone } from './style.ts';

export interface Column<T> {
  readonly header: string;
  /** Null is unknown, and an empty text is none. */
  readonly cell: (row: T) => string | number | null;
  readonly tone?: (row: T) => Tone | undefined;
  /** Shown only with `-o wide`. */
  readonly wide?: boolean;
}

export interface TableOptions {
  readonly wide: boolean;
  readonly headers: boolean;
}

const GAP = '   ';
const NARROWEST_COLUMN = 8;
/** Folding 10,000 rows takes longer than reading them, and such a table is for a pager anyway. */
const MOST_ROWS_TO_FOLD = 1000;

/** Borderless, like `kubectl get`. On a terminal that is too narrow, the widest cells fold. */
export function tableLines<T>(
  style: Style,
  all: readonly Column<T>[],
  rows: readonly T[],
  options: TableOptions,
): string[] {
  const columns = all.filter((column) => options.wide || !column.wide);
  const body = rows.map((row) => columns.map(({ cell }) => cellText(cell(row))));
  const head = options.headers ? [columns.map(({ header }) => header)] : [];
  const natural = columns.map((_, index) =>
    [...head, ...body].reduce((widest, cells) => Math.max(widest, cells[index]?.length ?? 0), 0),
  );
  // -o wide asks for long lines.
  const widths =
    style.columns === undefined || options.wide || rows.length > MOST_ROWS_TO_FOLD
      ? natural
      : narrowed(natural, style.columns);

  const line = (cells: string[], row?: T): string => {
    const tones = columns.map(({ tone }) => (row === undefined ? undefined : tone?.(row)));
    if (cells.some((cell, index) => cell.length > (widths[index] ?? 0)))
      return folded(cells, widths);
    const padding = (cell: string, index: number): string =>
      ' '.repeat((widths[index] ?? 0) - cell.length);
    return cells
      .map((cell, index) => paint(style, tones[index], cell) + padding(cell, index))
      .join(GAP)
      .trimEnd();
  };
  return [
    ...head.map((cells) => line(cells)),
    ...body.map((cells, index) => line(cells, rows[index])),
  ];
}

function cellText(value: string | number | null): string {
  if (value === null) return '<unknown>';
  return value === '' ? '<none>' : printable(String(value));
}

function narrowed(natural: readonly number[], available: number): number[] {
  const widths = [...natural];
  let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - available;
  for (; excess > 0 && Math.max(...widths) > NARROWEST_COLUMN; excess--) {
    const widest = Math.max(...widths);
    widths[widths.indexOf(widest)] = widest - 1;
  }
  return widths;
}

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const CHARS = {
  ...Object.fromEntries(BORDERS.split(' ').map((border) => [border, ''])),
  middle: GAP,
};

/** One table per row: cli-table3's layout is quadratic in rows, and takes 8 s for 10,000. */
function folded(cells: string[], widths: number[]): string {
  const table = new Table({
    chars: CHARS,
    style: { 'padding-left': 0, 'padding-right': 0, border: [], head: [] },
    colWidths: widths,
    wordWrap: true,
    wrapOnWordBoundary: false,
  });
  table.push(cells);
  return table.toString().replace(/ +$/gm, '');
}

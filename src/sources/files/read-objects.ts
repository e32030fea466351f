import { UserError } from '../../errors.ts';
import { peek } from '../bytes.ts';
import { splitJson } from '../split-json.ts';
import type { CaptureTime } from './capture-time.ts';
import type { Contents } from './dump.ts';
import type { DumpFile } from './dump-file.ts';
import type { Place } from './layout.ts';
import { ObjectFinder } from './object-finder.ts';
import { Remarks } from './remarks.ts';

const HEAD_BYTES = 64 * 1024;
const BYTE_ORDER_MARK = '\ufeff';
const TABLE_HEADER = /^(NAMESPACE|NAME) {2,}[A-Z]|^Name: {2,}/;
export const HOW_TO_SAVE =
  "Give a snapshot, the output of 'kubectl get -o yaml' or '-o json', a must-gather or a support bundle.";

/** Undefined for a file in a folder or archive that has nothing to do with Kubernetes. */
export async function readObjects(
  file: DumpFile,
  place: Place,
  captureTime: CaptureTime,
): Promise<Contents | undefined> {
  const content = await peek(file.open(), HEAD_BYTES);
  const head = content.head.toString('utf8', 0, HEAD_BYTES);
  const mark = head.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const remarks = new Remarks();
  const firstLine =
    head
      .slice(mark.length)
      .split('\n')
      .find((line) => line.trim() !== '' && !remarks.skips(line)) ?? '';
  const isMember = file.member !== undefined;
  // A collector that fails writes an empty file, or null.
  if (isMember && firstLine.trim() === 'null') return undefined;
  const isStray = isMember && place.root === undefined;
  const mayBeObjects =
    head.replaceAll('\0', '').includes('apiVersion') && !firstLine.startsWith('[');
  if (isStray && !mayBeObjects) return undefined;
  refuseForeign(head, firstLine);

  const finder = new ObjectFinder(place, captureTime);
  const split = /^\s*[{[]/.test(firstLine)
    ? splitJson
    : (await import('./split-yaml.ts')).splitYaml;
  await split(content.from(Buffer.byteLength(mark)), finder);
  const contents = finder.contents();
  if (finder.isEmpty && (!isMember || place.holds === 'member')) throw new UserError('it is empty');
  return contents;
}

function refuseForeign(head: string, firstLine: string): void {
  if (head.startsWith('PK\x03\x04')) throw new UserError('it is a zip archive', 'Unzip it first.');
  if (head.includes('\0')) {
    throw new UserError(
      'it is not UTF-8 text: it is UTF-16, or binary',
      "Windows PowerShell's > writes UTF-16. Save it again as UTF-8.",
    );
  }
  if (TABLE_HEADER.test(firstLine))
    throw new UserError("it is kubectl's output for people, which lacks most fields", HOW_TO_SAVE);
}

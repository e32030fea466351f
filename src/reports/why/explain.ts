import type { Code } from '../../findings/codes.ts';
import { diagnose } from '../../findings/diagnose.ts';
import type { Examination, Finding } from '../../findings/finding.ts';
import { describeVolume } from '../../inventory/attachments.ts';
import { unique } from '../../inventory/index-by.ts';
import { ageOf, type Inventory } from '../../inventory/inventory.ts';
import { describeAll, identityOf, type Reference } from '../../inventory/reference.ts';
import { isAttached, isLeftoverEntry, usersOf } from '../../rules/attaching.ts';
import { fateOf } from '../../rules/data-fate.ts';
import { formatAge } from '../../text/duration.ts';
import { count, sentences } from '../../text/grammar.ts';
import { Chain } from './chain.ts';
import { type Focus, focusOn } from './focus.ts';
import type { Link } from './links.ts';
import { type Summary, summaryWithoutFindings } from './summary.ts';
import { type Moment, timelineOf } from './timeline.ts';

export interface MarkedLink extends Link {
  /** The findings whose cause is this link. */
  readonly faults: readonly Code[];
  readonly children: readonly MarkedLink[];
}

/** The answer to `why`. This is its JSON. */
export interface Explanation extends Summary {
  readonly object: Reference;
  readonly chain: MarkedLink;
  /** Who has each disk and since when, a sentence each. */
  readonly holders: readonly string[];
  /** Null when that could not be told. */
  readonly dataAtRisk: boolean | null;
  readonly data: string;
  readonly findings: readonly Finding[];
  readonly timeline: readonly Moment[];
  readonly serverVersion: string | null;
}

/** Faults of a node that put every volume there in danger, without naming any. */
const NODE_WIDE: readonly Code[] = ['OutOfServiceTaintLeft', 'DuplicateNodeID'];

function bearsOn(subject: Reference, focus: Focus): (finding: Finding) => boolean {
  const attachments = focus.attachments.flatMap(({ object }) => object ?? []);
  const victims = new Set([subject, ...attachments].map(identityOf));
  const causes = new Set([...victims, ...[...focus.claims, ...focus.volumes].map(identityOf)]);
  const nodes = new Set(focus.attachments.map(({ nodeName }) => nodeName));
  const isInside = ({ namespace }: Reference): boolean =>
    subject.kind === 'Namespace' && namespace === subject.name;
  return ({ code, object, affected }: Finding): boolean =>
    causes.has(identityOf(object)) ||
    affected.some((each) => victims.has(identityOf(each)) || isInside(each)) ||
    (NODE_WIDE.includes(code) && [object, ...affected].some(({ name }) => nodes.has(name))) ||
    // Either PV of a pair may be the finding's object.
    (code === 'SharedVolumeHandle' && affected.some((each) => causes.has(identityOf(each))));
}

export function explain(
  examination: Examination,
  subject: Reference,
  isComplete: boolean,
): Explanation {
  const { inventory } = examination;
  const focus = focusOn(inventory, subject);
  const findings = diagnose(examination).filter(bearsOn(subject, focus));
  // Something too young to be a finding still answers the question.
  const young =
    findings.length > 0 || examination.minAge === 0
      ? []
      : diagnose({ ...examination, minAge: 0 }).filter(bearsOn(subject, focus));
  return {
    object: subject,
    ...summarise(examination, subject, findings, young, isComplete),
    chain: mark(new Chain(inventory).from(subject), findings),
    holders: holdersOf(inventory, focus),
    ...dataRisk(inventory, focus, [...findings, ...young], isComplete),
    findings,
    timeline: timelineOf(inventory, focus),
    serverVersion: inventory.version ?? null,
  };
}

function summarise(
  { inventory, minAge }: Examination,
  subject: Reference,
  findings: readonly Finding[],
  young: readonly Finding[],
  isComplete: boolean,
): Summary {
  if (findings.length > 0)
    return { status: 'fault', summary: `${count(findings.length, 'fault')} found.` };
  const [first] = young;
  if (first) {
    const summary = `${first.message} That has lasted under ${formatAge(minAge)}, so it may pass. --min-age 0s gives the next steps now.`;
    return { status: 'in-progress', summary };
  }
  const found = summaryWithoutFindings(inventory, subject);
  const rulesStorageOut = found.status === 'healthy' || found.status === 'not-storage';
  return rulesStorageOut && !isComplete
    ? { status: 'unknown', summary: 'No storage fault was found in what could be read.' }
    : found;
}

function mark(link: Link, findings: readonly Finding[]): MarkedLink {
  const identity = link.object && identityOf(link.object);
  // A driver is no link of the chain, so its attachments carry its mark.
  const isCause = ({ object, affected }: Finding): boolean =>
    identityOf(object) === identity ||
    (object.kind === 'CSIDriver' &&
      link.object?.kind === 'VolumeAttachment' &&
      affected.some((each) => identityOf(each) === identity));
  const { children, ...own } = link;
  return {
    ...own,
    faults: unique(findings.filter(isCause).map(({ code }) => code)),
    children: children.map((child) => mark(child, findings)),
  };
}

function holdersOf(inventory: Inventory, { attachments }: Focus): string[] {
  return attachments
    .filter((attachment) => isAttached(attachment) && !isLeftoverEntry(inventory, attachment))
    .map((attachment) => {
      const { holding } = usersOf(inventory, attachment);
      const created = attachment.object?.metadata.creationTimestamp;
      const age = created ? ` for ${formatAge(ageOf(inventory, created))}` : '';
      return `${attachment.nodeName} has held ${describeVolume(attachment)}${age}${holding.length > 0 ? `, for ${describeAll(holding)}` : ''}.`;
    });
}

function dataRisk(
  inventory: Inventory,
  focus: Focus,
  findings: readonly Finding[],
  isComplete: boolean,
): Pick<Explanation, 'dataAtRisk' | 'data'> {
  const [doomed] = focus.volumes
    .map((volume) => fateOf(inventory, volume))
    .filter(({ outcome }) => outcome === 'destroyed');
  if (findings.some(({ severity }) => severity === 'critical'))
    return { dataAtRisk: true, data: sentences('At risk now.', doomed?.explanation) };
  if (doomed) return { dataAtRisk: true, data: `Due to be erased. ${doomed.explanation}` };
  return isComplete
    ? { dataAtRisk: false, data: 'No sign that it is at risk now.' }
    : { dataAtRisk: null, data: 'Not enough could be read to say whether it is at risk.' };
}

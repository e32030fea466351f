import { groupBy, unique } from '../inventory/index-by.ts';
import { describe, describeAll, type Reference } from '../inventory/reference.ts';
import { isRefusal, type Objection } from '../plans/guards.ts';
import type { Item } from '../plans/plan.ts';
import { describeWrite, keyOfWrite } from '../plans/writes.ts';
import type { Fate } from '../rules/data-fate.ts';
import { agree, count, sentences } from '../text/grammar.ts';
import { printable } from '../text/printable.ts';
import { bounded, paragraph, spaced, stepLines } from './prose.ts';
import { paint, type Style, type Tone } from './style.ts';

export interface Cluster {
  readonly context: string | undefined;
  readonly server: string;
}

const FATE_TONES: Partial<Record<Fate['outcome'], Tone>> = {
  destroyed: 'bad',
  leaked: 'caution',
  unverifiable: 'caution',
};

function field(style: Style, label: string, text: string, tone?: Tone): string[] {
  return paragraph(style, text, { lead: `  ${`${label}:`.padEnd(10)}`, tone });
}

const isRefused = ({ objections }: Item): boolean => objections.some(isRefusal);

function itemLines(style: Style, item: Item): string[] {
  const { object, writes, notes, affected, fates, objections } = item;
  // A data guard tells of the fate without its override. The Data line has the real one.
  const volumes = new Set(fates.map(({ volume }) => volume?.metadata.name));
  const accepted = ({ guard, topic, message }: Objection): string =>
    volumes.has(topic) ? `${guard}, for pv/${topic}` : `${guard}. ${message}`;
  return [
    paint(style, 'strong', printable(describe(object))),
    ...writes.flatMap((write) => field(style, 'Write', describeWrite(write).planned)),
    ...(affected.length > 0 ? field(style, 'Affects', describeAll(affected, affected.length)) : []),
    ...fates.flatMap((fate) => field(style, 'Data', fate.explanation, FATE_TONES[fate.outcome])),
    ...objections
      .filter(({ lifted }) => lifted)
      .flatMap((each) => field(style, 'Override', accepted(each), 'caution')),
    ...notes.flatMap((note) => field(style, 'Note', note)),
  ];
}

export interface Refused {
  readonly object: Reference;
  readonly refusal: Objection;
}

/** Refusals with the same way out share one block. */
export function refusalBlocks(style: Style, refused: readonly Refused[]): string[][] {
  const groups = groupBy(refused, ({ refusal }) =>
    JSON.stringify([refusal.guard, refusal.nextSteps]),
  );
  return bounded(style, [...groups.values()], (group) => {
    const [{ refusal }] = group;
    const objects = describeAll(group.map(({ object }) => object));
    const messages = unique(group.map((each) => each.refusal.message));
    return [
      `${paint(style, 'bad', 'Refused')} ${printable(objects)}: ${refusal.guard}`,
      ...bounded(style, messages, (message) => paragraph(style, message, { lead: '  ' })).flat(),
      ...stepLines(style, refusal.nextSteps),
    ];
  });
}

/** Ends with a blank line, since the question or the result follows. */
export function planLines(style: Style, cluster: Cluster, items: readonly Item[]): string[] {
  const shown = items.filter(
    (item) => item.writes.length > 0 || (item.target && !item.held && !isRefused(item)),
  );
  const held = items.filter((item) => item.held).map(({ object }) => object);
  const refused = items.flatMap(({ object, objections }) =>
    objections.filter(isRefusal).map((refusal) => ({ object, refusal })),
  );
  const blocks = [
    [`Context: ${cluster.context ?? '<none>'}`, `Server:  ${cluster.server}`].map(printable),
    ...shown.map((item) => itemLines(style, item)),
    ...refusalBlocks(style, refused),
    held.length > 0
      ? paragraph(
          style,
          `${describeAll(held)} ${agree(held, 'is', 'are')} left alone: ${agree(held, 'its', 'their')} finalizers are still needed.`,
        )
      : [],
  ];
  return [...spaced(blocks), ''];
}

/** What a long plan comes to, for just above the question. */
export function planSummary({ context, server }: Cluster, items: readonly Item[]): string {
  const writing = items.filter(({ writes }) => writes.length > 0);
  const writes = unique(writing.flatMap((item) => item.writes.map(keyOfWrite)));
  const erased = unique(
    writing
      .flatMap(({ fates }) => fates)
      .flatMap(({ outcome, volume }) => (outcome === 'destroyed' && volume) || []),
  );
  return sentences(
    `This makes ${count(writes.length, 'write')} to ${context ?? server}.`,
    erased.length > 0 && `The data of ${describeAll(erased)} will be deleted for good.`,
  );
}

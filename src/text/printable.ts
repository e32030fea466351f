// Control characters move the cursor or start escape sequences; the others reorder or break text.
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const UNPRINTABLE_IN_JSON = /[\u007f-\u009f\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** One line that a terminal shows and never obeys. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (found) => ('\n\t'.includes(found) ? ' ' : escaped(found)));
}

/** The same JSON value, with what `JSON.stringify` leaves raw escaped too. */
export function printableJson(json: string): string {
  return json.replace(UNPRINTABLE_IN_JSON, escaped);
}

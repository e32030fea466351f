import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';

export const SCHEMA = JSON.parse(
  readFileSync(new URL('../../docs/schema.json', import.meta.url), 'utf8'),
);

const ajv = new Ajv2020({ strict: true, allowUnionTypes: true });

/** Parses what a program printed. The plugin's own documents must fit the published schema. */
export function parseOutput(text: string) {
  const document = JSON.parse(text);
  const isOurs = document.apiVersion === 'volume-doctor/v1' && document.kind !== 'Snapshot';
  if (isOurs && !ajv.validate(SCHEMA, document)) {
    const faults = ajv.errorsText(ajv.errors, { dataVar: document.kind });
    throw new Error(`The output does not fit docs/schema.json: ${faults}`);
  }
  return document;
}

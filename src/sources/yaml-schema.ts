import { CORE_SCHEMA, Type } from 'js-yaml';

/** As kubectl reads YAML: `<<` merges, and what looks like a date stays text. */
export const YAML_SCHEMA = CORE_SCHEMA.extend({
  implicit: [
    new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
});

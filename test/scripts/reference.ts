import { writeFileSync } from 'node:fs';
import { REFERENCE_FILE, reference } from '../lab/reference.ts';

writeFileSync(REFERENCE_FILE, reference());

import type { Question } from '../inventory/needs.ts';
import type { Check } from './finding.ts';

export const machineNeeds: Question = () => [];
export const machineWaitingForDetach: Check = () => [];

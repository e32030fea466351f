import { UserError } from '../errors.ts';
import { describe } from '../inventory/reference.ts';
import { stillHolds, type Witness } from '../plans/witnesses.ts';
import { describeWrite, outstanding, patchFor, type Target, type Write } from '../plans/writes.ts';
import {
  type ApiClient,
  type ApiRequest,
  ApiStatusError,
  hasStatus,
} from '../sources/api/client.ts';
import { pathOf, readObject, type Stored } from './objects.ts';

const FIELD_MANAGER = 'kubectl-volume-doctor';
const MOST_REHEARSALS = 3;

const targetOf = (stored: Stored | undefined): Target | undefined =>
  stored?.object as Target | undefined;

function requestFor(write: Write, stored: Stored, dryRun: boolean): ApiRequest {
  const path = pathOf(write.object);
  const { resourceVersion } = stored;
  if (write.action !== 'delete') {
    return {
      method: 'PATCH',
      path,
      query: { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined },
      contentType: 'application/json-patch+json',
      body: patchFor(write, stored.object as Target, resourceVersion),
    };
  }
  // With a body, the server ignores a DELETE's query: a dry run asked for there really deletes.
  const body = {
    apiVersion: 'v1',
    kind: 'DeleteOptions',
    preconditions: { uid: write.object.metadata.uid, resourceVersion },
    dryRun: dryRun ? ['All'] : undefined,
  };
  return { method: 'DELETE', path, body };
}

async function send(client: ApiClient, request: ApiRequest): Promise<UserError | undefined> {
  try {
    await client.json(request);
    return undefined;
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}

/** A failed precondition and a rejected patch share a status. Only the object can tell them apart. */
function lostRace(error: UserError, before: Stored, after: Stored | undefined): boolean {
  return hasStatus(error, 404, 409, 422) && after?.resourceVersion !== before.resourceVersion;
}

function failure(write: Write, { message, remedy }: UserError): UserError {
  return new UserError(`cannot ${describeWrite(write).planned}: ${message}`, remedy);
}

/** Sends the write as a server dry run, so that RBAC and webhooks fail before anything changes. */
export async function rehearse(client: ApiClient, planned: Write): Promise<void> {
  let stored = await readObject(client, planned.object);
  for (let tries = 1; ; tries++) {
    const write = outstanding(planned, targetOf(stored));
    // The second reading of the cluster deals with an object that has moved on.
    if (!write || stored?.object.metadata.uid !== write.object.metadata.uid) return;
    const error = await send(client, requestFor(write, stored, true));
    if (!error) return;
    const after = await readObject(client, write.object);
    if (tries === MOST_REHEARSALS || !lostRace(error, stored, after))
      throw failure(
        write,
        new UserError(error.message, 'That was a dry run. Nothing was changed.'),
      );
    stored = after;
  }
}

/** `stale`: nothing was written, and the guards must run again before another try. */
export type Attempt =
  | { readonly result: 'written' | 'needless' }
  | { readonly result: 'stale'; readonly error: UserError };

/**
 * Sends the write once, if its witnesses are as the guards saw them, and reads back what it did.
 * `onDoubt` is told while it is not known whether the write arrived.
 */
export async function attempt(
  client: ApiClient,
  planned: Write,
  witnesses: readonly Witness[],
  onDoubt: (inDoubt: boolean) => void,
): Promise<Attempt> {
  const stale = (message: string): Attempt => ({
    result: 'stale',
    error: failure(planned, new UserError(message, 'Run the repair again.')),
  });
  const reading = readObject(client, planned.object);
  const isOwn = ({ reference }: Witness): boolean => pathOf(reference) === pathOf(planned.object);
  const [stored, ...others] = await Promise.all([
    reading,
    ...witnesses.map((each) => (isOwn(each) ? reading : readObject(client, each.reference))),
  ]);
  if (stored?.object.metadata.uid !== planned.object.metadata.uid)
    return stale('it is gone or was replaced');
  const write = outstanding(planned, targetOf(stored));
  if (!write) return { result: 'needless' };
  const moved = witnesses.find((each, index) => !stillHolds(each, others[index]?.object));
  if (moved) return stale(`${describe(moved.reference)} keeps changing`);

  const error = await send(client, requestFor(write, stored, false));
  const wasRefused = error instanceof ApiStatusError && error.status < 500;
  onDoubt(!wasRefused);
  const after = await readObject(client, write.object);
  // A provisioner answers Retain by letting a Terminating PV go, so it may be gone already.
  if (!error && !after) return { result: 'written' };
  if (!wasRefused && !outstanding(write, targetOf(after))) return { result: 'written' };
  if (error && !wasRefused) return { result: 'stale', error: failure(write, error) };
  onDoubt(false);
  if (error && !lostRace(error, stored, after)) throw failure(write, error);
  return stale(
    error ? 'it keeps changing' : 'the server accepted the write, but something undid it',
  );
}

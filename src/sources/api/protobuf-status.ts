import protobuf from 'protobufjs/minimal.js';

const MAGIC_BYTES = 4;
const UNKNOWN_RAW = 2;
const STATUS_MESSAGE = 3;

/** The message of a Status inside Kubernetes' protobuf envelope. */
export function messageIn(body: Buffer): string | undefined {
  const status = field(body.subarray(MAGIC_BYTES), UNKNOWN_RAW);
  return status && Buffer.from(field(status, STATUS_MESSAGE) ?? []).toString();
}

function field(message: Uint8Array, number: number): Uint8Array | undefined {
  const reader = protobuf.Reader.create(message);
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag >>> 3 === number) return reader.bytes();
    reader.skipType(tag & 7);
  }
  return undefined;
}

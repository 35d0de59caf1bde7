// Large maps and replays.

import { appendFileSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";

const MAGIC_BYTES = 8;
const HEAD_BYTES = 7;
const STATE_KIND = 5;

/** Writes a square map for two seats, with rock on one cell in ten. */
export function writeMap(size: number): string {
  let state = 1;
  const rows = Array.from({ length: size }, () => {
    const row = Buffer.alloc(size, ".");
    row.forEach((_, x) => {
      state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
      if (state < 2 ** 32 / 10) row.write("#", x);
    });
    return row;
  });
  for (const [seat, centre] of [[1, 40], [2, size - 40]]) {
    rows.slice(centre - 12, centre + 12).forEach((row) => row.fill(".", centre - 12, centre + 12));
    rows[centre].write(`*.......${seat}`, centre - 8);
  }
  writeFileSync(`${size}.map`, `name Large\nmap\n${rows.join("\n")}\n`);
  return `${size}.map`;
}

/** Cuts a replay after its last keyframe, and repeats that until the file has `byteCount` bytes. */
export function padReplay(path: string, byteCount: number): void {
  const bytes = readFileSync(path);
  let [previous, keyframe, length]: [Buffer, Buffer[], number] = [bytes, [], 0];
  for (let start = MAGIC_BYTES; start + HEAD_BYTES <= bytes.length; ) {
    const end = start + HEAD_BYTES + (bytes[start] ? bytes.readUInt32LE(start + 1) + 4 : 0);
    const frame = bytes.subarray(start, end);
    if (frame[0] === STATE_KIND && end <= bytes.length) [keyframe, length] = [[previous, frame], end];
    [previous, start] = [frame, end];
  }
  truncateSync(path, length);
  for (let chain = bytes.readUInt32LE(length - 4); length < byteCount; ) {
    for (const frame of keyframe) {
      chain = crc32(frame.subarray(0, 5), chain);
      frame.writeUInt16LE(chain & 0xffff, 5);
      chain = crc32(frame.subarray(HEAD_BYTES, -4), chain);
      frame.writeUInt32LE(chain, frame.length - 4);
      appendFileSync(path, frame);
      length += frame.length;
    }
  }
}

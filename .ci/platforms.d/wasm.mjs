// Runs the WebAssembly build of replays/examples/platform.rs: node wasm.mjs PROGRAM <REPLAY
import { readFileSync } from "node:fs";

const input = readFileSync(0);
const memory = (start, length) => Buffer.from(instance.exports.memory.buffer, start, length);
const host = {
  input_length: () => input.length,
  read_input: (to) => input.copy(memory(to, input.length)),
  print_line: (text, length) => console.log(memory(text, length).toString()),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
process.exitCode = instance.exports.main(0, 0);

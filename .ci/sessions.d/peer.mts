// A headless `warstep` process, and its events with their arrival times.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export type Event = { event: string; timeMs: number; [key: string]: any };

const BINARY = process.env.WARSTEP!;
const EVENT_TIMEOUT_MS = 180_000;

export class Peer {
  readonly events: Event[] = [];
  readonly startTimeMs = performance.now();
  readonly dataDirectory: string;
  readonly #child: ChildProcess;
  readonly #exit: Promise<unknown[]>;

  /** Without `namespace` it listens on loopback. */
  constructor(dataDirectory: string, commandLine: string, namespace?: string) {
    this.dataDirectory = dataDirectory;
    const options = `${commandLine} --headless --json`.split(" ");
    const [program, ...rest] = namespace
      ? ["ip", "netns", "exec", namespace, BINARY, ...options]
      : [BINARY, ...options, "--listen", "127.0.0.1:0"];
    const env = { ...process.env, WARSTEP_HOME: dataDirectory };
    this.#child = spawn(program, rest, { env, stdio: ["ignore", "pipe", "inherit"] });
    this.#exit = once(this.#child, "close");
    createInterface(this.#child.stdout!).on("line", (line) =>
      this.events.push({ ...JSON.parse(line), timeMs: performance.now() }),
    );
  }

  listEvents(name: string, sinceMs = 0): Event[] {
    return this.events.filter((event) => event.event === name && event.timeMs >= sinceMs);
  }

  async waitForEvent(name: string, isMatch = (_: Event) => true, sinceMs = 0): Promise<Event> {
    const deadlineMs = performance.now() + EVENT_TIMEOUT_MS;
    for (;;) {
      const event = this.listEvents(name, sinceMs).find(isMatch);
      if (event) return event;
      const isWaiting = performance.now() < deadlineMs && !this.listEvents("result").length;
      const last = JSON.stringify(this.events.at(-1));
      assert(isWaiting, `${this.dataDirectory} has no ${name} event; the last is ${last}`);
      await sleep(20);
    }
  }

  waitForTurn(turn: number): Promise<Event> {
    return this.waitForEvent("turn", (event) => event.turn >= turn);
  }

  waitForSeat(seat: number, state: string, sinceMs = 0): Promise<Event> {
    return this.waitForEvent("seat", (it) => it.seat === seat && it.state === state, sinceMs);
  }

  getLastTurn(): number {
    return this.listEvents("turn").at(-1)?.turn ?? 0;
  }

  /** The longest that its simulation has waited for inputs. The log omits waits under 50 ms. */
  getMaxStallMs(sinceMs: number): number {
    const stalls = this.readLog().matchAll(/^(\S+) .* a tick has waited .* stall_ms=(\d+)/gm);
    const recent = stalls.filter(([, time]) => Date.parse(time) >= performance.timeOrigin + sinceMs);
    return Math.max(0, ...recent.map(([, , stallMs]) => +stallMs));
  }

  readLog(): string {
    const directory = `${this.dataDirectory}/logs`;
    return readdirSync(directory).map((name) => readFileSync(`${directory}/${name}`)).join("");
  }

  async kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#exit;
  }

  /** Waits for exit status 0, and returns the result. */
  async finish(): Promise<Event> {
    const [status] = await this.#exit;
    assert.equal(status, 0, `${this.dataDirectory}: ${JSON.stringify(this.events.at(-1))}`);
    return this.events.at(-1)!;
  }
}

/** Starts a peer for each seat, in order. With `namespaces`, each runs in its own. */
export async function startMatch(
  name: string,
  hostOptions: string,
  guestOptions: string[],
  namespaces: string[] = [],
): Promise<Peer[]> {
  const hostCommand = `host --players ${guestOptions.length + 1} --seed 1 ${hostOptions}`;
  const peers = [new Peer(`${name}-0`, hostCommand, namespaces[0])];
  const { invite } = await peers[0].waitForEvent("invite");
  for (const options of guestOptions) {
    const seat = peers.length;
    const command = `join ${invite} --seat ${seat} ${options}`.trim();
    peers.push(new Peer(`${name}-${seat}`, command, namespaces[seat]));
  }
  return peers;
}

export function verifyReplay(path: string): Event {
  const output = execFileSync(BINARY, ["replay", "verify", path, "--json"], { encoding: "utf8" });
  return JSON.parse(output.trim().split("\n").at(-1)!);
}

/** All of `peers` go on for 10 turns, with one checksum. Then they are killed. */
export async function assertAgreement(peers: Peer[]): Promise<void> {
  const turn = Math.max(...peers.map((peer) => peer.getLastTurn())) + 10;
  const events = await Promise.all(peers.map((peer) => peer.waitForTurn(turn)));
  assert.equal(new Set(events.map((event) => `${event.turn} ${event.checksum}`)).size, 1);
  await Promise.all(peers.map((peer) => peer.kill()));
}
